package selector

import (
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/text"
)

// mostSpeltOut is the longest list of places that is written without ranges.
const mostSpeltOut = 8

var numberInName = text.NewPattern(`\d{1,18}`)

// series is what places have in common that differ only in one number of their names.
type series struct {
	before, after, gpu string
	width              int
}

// member is a place, as one of a series.
type member struct {
	series
	number string
}

// memberships lists a series for each number in a place's name.
func (p Place) memberships() (members []member) {
	if isGlob(p.Name) || strings.ContainsAny(p.Name, "[]:") {
		return nil
	}
	for _, at := range numberInName.FindAllStringIndex(p.Name, -1) {
		start, end := at[0], at[1]
		members = append(members, member{series{p.Name[:start], p.Name[end:], p.GPU, end - start}, p.Name[start:end]})
	}
	return members
}

// namesInRanges is names, with a long list folded into ranges such as node[01-08,12].
func namesInRanges(places []Place) (words []string) {
	if len(places) <= mostSpeltOut {
		return names(places)
	}
	members, sizes := make([][]member, len(places)), map[series]int{}
	for i, p := range places {
		members[i] = p.memberships()
		for _, m := range members[i] {
			sizes[m.series]++
		}
	}
	// Each place joins its largest series, which is written where its first place was.
	numbers, wordOf := map[series][]string{}, map[series]int{}
	for i, p := range places {
		if members[i] == nil {
			words = append(words, p.String())
			continue
		}
		m := slices.MaxFunc(members[i], func(a, b member) int { return sizes[a.series] - sizes[b.series] })
		if numbers[m.series] == nil {
			wordOf[m.series] = len(words)
			words = append(words, p.String())
		}
		numbers[m.series] = append(numbers[m.series], m.number)
	}
	for s, list := range numbers {
		if len(list) > 1 {
			words[wordOf[s]] = Place{Name: s.before + "[" + spans(list) + "]" + s.after, GPU: s.gpu}.String()
		}
	}
	return words
}

// spans writes numbers of one width as "01-08,12".
func spans(numbers []string) string {
	slices.Sort(numbers)
	var written []string
	for len(numbers) > 0 {
		length := 1
		for length < len(numbers) && consecutive(numbers[length-1], numbers[length]) {
			length++
		}
		span := numbers[0]
		if length > 1 {
			span += "-" + numbers[length-1]
		}
		written, numbers = append(written, span), numbers[length:]
	}
	return strings.Join(written, ",")
}

func consecutive(a, b string) bool {
	first, _ := strconv.ParseInt(a, 10, 64) // 18 digits always fit
	second, _ := strconv.ParseInt(b, 10, 64)
	return second == first+1
}
