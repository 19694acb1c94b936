package selector

import (
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// labelRun is some words that pick GPUs by number: "gpu 2", "gpus 0 and 1", "#2".
type labelRun struct {
	labels []string
	length int
	// either is set by "or": any one of the GPUs will do.
	either bool
	// mayBeCount is set for "gpu 2", which without a host asks for two GPUs.
	mayBeCount bool
}

// attachLabels rewrites "gpu 2 on thunderlane" and its like as "thunderlane:2".
func (n *Names) attachLabels(words []string) []string {
	var hostWords []int // which words have been given their GPUs
	words = slices.Clone(words)
	for i := range words {
		run := n.labelRunAt(words, i)
		if run.length == 0 {
			continue
		}
		at, h := n.hostBeside(words, i, i+run.length)
		// A scheduler's GPUs have no numbers to ask by.
		if h == nil || (run.mayBeCount && h.Scheduled()) {
			continue
		}
		// "thunderlane but not gpu 2" still asks for thunderlane.
		negated := at < i && slices.ContainsFunc(words[at:i], isNegation)
		if !negated {
			hostWords = append(hostWords, at)
		}
		clear(words[i : i+run.length])
		words[i] = run.on(h)
	}
	for _, at := range hostWords {
		words[at] = ""
	}
	return strings.Fields(strings.Join(words, " "))
}

func isNegation(word string) bool { return word == "but" || slices.Contains(negations, word) }

// on writes the run's GPUs as places.
func (r labelRun) on(h *fleet.Host) string {
	prefix, separator := strings.ToLower(h.Name)+":", ","
	if r.either {
		separator = " " + prefix
	}
	if h.Scheduled() {
		prefix, separator = prefix+"#", separator+"#"
	}
	return prefix + strings.Join(r.labels, separator)
}

// labelRunAt reads the run that starts at words[start]. Its length is 0 if none does.
func (n *Names) labelRunAt(words []string, start int) (run labelRun) {
	first := words[start]
	isNoun := slices.Contains(gpuNouns, first)
	if isNoun && start > 0 && isQuantity(words[start-1]) {
		return run // the unit of a count, as in "2 gpus"
	}
	if !isNoun && !markedLabel.MatchString(first) {
		return run
	}
	sawOr := false
	for i := start; i < len(words); i++ {
		word, marked := words[i], markedLabel.FindStringSubmatch(words[i])
		isSize := i+1 < len(words) && slices.Contains(sizeUnits, words[i+1])
		number, _ := strconv.ParseFloat(word, 64)
		switch {
		case marked != nil && n.resolve(word) == nil:
			run.labels, run.mayBeCount = append(run.labels, marked[1]), false
		case bareLabel.MatchString(word) && number <= maxCount && !isSize:
			run.labels, run.mayBeCount = append(run.labels, word), run.labels == nil
		case run.labels != nil && (word == "and" || word == "&" || word == "or"):
			sawOr = sawOr || word == "or"
			continue
		case slices.Contains(gpuNouns, word) && (i == start || run.labels != nil):
			continue
		default:
			return run.unlessCount(first)
		}
		run.length, run.either = i+1-start, sawOr
	}
	return run.unlessCount(first)
}

// unlessCount drops a run such as "gpus 2", where the plural shows that 2 is how many.
func (r labelRun) unlessCount(noun string) labelRun {
	if r.mayBeCount && strings.HasSuffix(noun, "s") {
		return labelRun{}
	}
	return r
}

func isQuantity(word string) bool {
	return word == "a" || word == "any" || numbers[word] > 0 || bareLabel.MatchString(word) || countWord.MatchString(word)
}

// hostBeside finds the host that words[start:end] belong to: the one that follows
// "on" or "of", or else the last one before them, or else the first one after.
func (n *Names) hostBeside(words []string, start, end int) (at int, h *fleet.Host) {
	var order []int
	if end+1 < len(words) && slices.Contains([]string{"on", "of", "in", "at"}, words[end]) {
		order = append(order, end+1)
	}
	for i := start - 1; i >= 0; i-- {
		order = append(order, i)
	}
	for i := end; i < len(words) && !isNegation(words[i]); i++ {
		order = append(order, i)
	}
	for _, i := range order {
		if h := n.host(words[i]); h != nil {
			return i, h
		}
	}
	return 0, nil
}

// splitLabels reads what follows a host's colon, with its ranges written out: "0-2,5" is 0, 1, 2 and 5.
// A range that runs backwards, or is longer than any host, stays as a label that no GPU has.
func splitLabels(list string) (labels []string) {
	for part := range strings.SplitSeq(list, ",") {
		m := labelRange.FindStringSubmatch(part)
		if m == nil {
			labels = text.AppendNew(labels, part)
			continue
		}
		first, _ := strconv.Atoi(m[2])
		last, _ := strconv.Atoi(m[3])
		if first > last || last-first >= maxCount {
			labels = append(labels, part)
			continue
		}
		for n := first; n <= last; n++ {
			labels = text.AppendNew(labels, m[1]+strconv.Itoa(n))
		}
	}
	return labels
}
