package selector

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// MaxLength is the longest selector, in characters.
const MaxLength = 1000

const maxCount = 64

var (
	// A word ends at a space or a comma, except inside node[01,03] and host:0,1.
	selectorWord = regexp.MustCompile(`[^\s,:\[]+:\d+(?:,\d+)+\b|(?:\[[^\]\s]*\]|[^\s,])+`)
	countWord    = regexp.MustCompile(`^(\d+)(?:x|gpus?|cards?)$|^x(\d+)$`)
	countedModel = regexp.MustCompile(`^(\d+)x(.+)$`)
	memoryWord   = regexp.MustCompile(`^(?:>=?)?(\d{1,7}(?:\.\d{1,4})?)(g|gb|gib|gigs?|mb|mib)\+?$`)
	toolkitWord  = regexp.MustCompile(`^cuda[-_]?(\d+(?:\.\d+){0,2})$`)
	// These are taken for models even in a lab that has none, where the right
	// answer is "there is no such GPU" rather than "what is that word?".
	modelWord = regexp.MustCompile(`^((rtx|gtx)?[1-9]\d\d0(ti|super)?|(rtx)?(g?[bhpv]|[aklmt])(4|[1-9]0{1,3})s?|titan|quadro|tesla|geforce|rtx|gtx)$`)

	fillers = strings.Fields("a an any and or on at in of with least more x gpu gpus card cards memory vram please")
	brands  = strings.Fields("rtx gtx tesla geforce quadro nvidia")
)

// Parse reads a selector against the hosts that are known. Its errors
// are sentences for the person who typed it.
func Parse(typed string, hosts []*fleet.Host) (Selector, error) {
	if n := utf8.RuneCountInString(typed); n > MaxLength {
		return Selector{}, fmt.Errorf("that selector has %d characters, and the limit is %d; a glob such as node* or a tag is shorter", n, MaxLength)
	}
	p := parser{hosts: hosts}
	for _, word := range selectorWord.FindAllString(strings.ToLower(strings.ReplaceAll(typed, "×", "x")), -1) {
		word = strings.TrimRight(strings.Trim(word, "\"'`()"), ".!;:")
		if word != "" {
			p.words = append(p.words, word)
		}
	}
	for len(p.words) > 0 {
		if err := p.read(p.take()); err != nil {
			return Selector{}, err
		}
	}
	// "host:0,1" on its own asks for both GPUs.
	if p.s.Count == 0 && p.listed == len(p.s.Places) {
		p.s.Count = p.listed
	}
	if p.s.Count == 1 {
		p.s.Count = 0
	}
	return p.s, nil
}

type parser struct {
	hosts []*fleet.Host
	words []string // those still to read
	s     Selector
	// listed counts the GPUs in a word such as host:0,1.
	listed int
}

// peek returns the next word, or "" at the end.
func (p *parser) peek() string {
	if len(p.words) == 0 {
		return ""
	}
	return p.words[0]
}

func (p *parser) take() string {
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

// read adds one word to the selector, with any following words that belong to it.
func (p *parser) read(word string) error {
	_, err := strconv.ParseFloat(word, 64)
	amountThenUnit := err == nil && !startsWithDigit(p.peek()) && memoryWord.MatchString(word+p.peek())
	if amountThenUnit {
		return p.memory(word + p.take())
	}
	n, err := strconv.Atoi(word)
	number := err == nil && startsWithDigit(word)
	if number && n <= maxCount {
		return p.count(word)
	}
	// Many clusters have a queue named "shared", which must not hide the keyword.
	if word == "shared" {
		p.s.Shared = true
		return nil
	}
	if found, err := p.place(word); found || err != nil {
		return err
	}
	if word == "cuda" && toolkitWord.MatchString(word+p.peek()) {
		word += p.take()
	}
	if m := toolkitWord.FindStringSubmatch(word); m != nil {
		p.s.Toolkits = text.AppendNew(p.s.Toolkits, m[1])
		return nil
	}
	if m := countWord.FindStringSubmatch(word); m != nil {
		return p.count(m[1] + m[2])
	}
	if m := countedModel.FindStringSubmatch(word); m != nil {
		p.words = append([]string{m[2]}, p.words...)
		return p.count(m[1])
	}
	switch {
	case memoryWord.MatchString(word):
		return p.memory(word)
	case word == "a" || word == "any":
		p.skipUnit()
	case slices.Contains(fillers, word):
	case p.known(word) || modelWord.MatchString(word):
		p.model(word)
	case number:
		return fmt.Errorf("%s is more GPUs than one host has; for memory, write %sgb", word, word)
	case word == "cuda":
		return fmt.Errorf("which CUDA? Add the version, as in cuda12")
	default:
		return p.unknown(word)
	}
	return nil
}

func (p *parser) count(digits string) error {
	n, err := strconv.Atoi(digits)
	switch {
	case err != nil || n < 1 || n > maxCount:
		return fmt.Errorf("a count must be from 1 to %d, not %s; for one GPU of a host, write HOST:%s", maxCount, digits, digits)
	case p.s.Count != 0 && p.s.Count != n:
		return fmt.Errorf("is that %d GPUs or %d? Give one count; memory needs its unit, as in %dgb", p.s.Count, n, max(n, p.s.Count))
	}
	p.s.Count = n
	p.skipUnit()
	return nil
}

// skipUnit drops "gpu" after a quantity, even where a partition has that name.
func (p *parser) skipUnit() {
	if p.peek() == "gpu" {
		p.take()
	}
}

func (p *parser) memory(word string) error {
	m := memoryWord.FindStringSubmatch(word)
	gb, _ := strconv.ParseFloat(m[1], 64)
	if m[2][0] == 'm' {
		gb = math.Round(gb/1024*100) / 100
	}
	if gb == 0 {
		return fmt.Errorf("%s is no memory at all; try something like 16gb", word)
	}
	p.s.MemoryGB = min(cmp.Or(p.s.MemoryGB, gb), gb)
	return nil
}

// model adds a model, with the following words that belong to its name: "rtx
// 3090" is one model, not every RTX card or any 3090.
func (p *parser) model(phrase string) {
	for p.continuesModel(phrase, p.peek()) {
		next := p.take()
		// Newer drivers leave a brand such as "Tesla" out of the name.
		optionalBrand := brandThenModel(phrase, next) && phrase != "rtx" && phrase != "gtx"
		if optionalBrand && !p.known(phrase+" "+next) {
			phrase = next
		} else {
			phrase += " " + next
		}
	}
	p.s.Models = text.AppendNew(p.s.Models, phrase)
}

// continuesModel reports whether next is more of the model's name that phrase begins.
func (p *parser) continuesModel(phrase, next string) bool {
	n, err := strconv.Atoi(next)
	isCount := err == nil && n <= maxCount
	if next == "" || isCount || memoryWord.MatchString(next) || slices.Contains(fillers, next) {
		return false
	}
	return brandThenModel(phrase, next) || next == "ti" || next == "super" || p.known(phrase+" "+next)
}

func brandThenModel(first, second string) bool {
	return slices.Contains(brands, first) && modelWord.MatchString(second)
}

// known reports whether some GPU's name has the phrase.
func (p *parser) known(phrase string) bool {
	for _, h := range p.hosts {
		for i := range h.GPUs {
			if firstOfModel(h, i) && fleet.ModelHas(h.GPUs[i].Model, phrase) {
				return true
			}
		}
	}
	return false
}

// firstOfModel lets a search skip a host's run of identical cards.
func firstOfModel(h *fleet.Host, i int) bool { return i == 0 || h.GPUs[i].Model != h.GPUs[i-1].Model }

// place reads a word as one or more places, if that is what it is.
func (p *parser) place(word string) (found bool, err error) {
	places, labels := p.resolve(word), ""
	if colon := strings.LastIndexByte(word, ':'); places == nil && colon > 0 {
		places, labels = p.resolve(word[:colon]), word[colon+1:]
		if places == nil {
			return false, p.unknown(word[:colon])
		}
	}
	if strings.Contains(labels, ",") {
		p.listed = strings.Count(labels, ",") + 1
	}
	for _, place := range places {
		for label := range strings.SplitSeq(labels, ",") {
			place.GPU = cmp.Or(strings.TrimPrefix(label, "gpu"), label)
			if err := p.checkGPU(place); err != nil {
				return false, err
			}
			p.s.Places = text.AppendNew(p.s.Places, place)
		}
	}
	return places != nil, nil
}

// resolve finds the places that a name means. An alias, or a name with or
// without its domain, counts only if nothing has exactly that name.
func (p *parser) resolve(name string) []Place {
	if strings.Contains(name, "[") {
		return p.resolveRange(name)
	}
	exact := Place{Name: name}
	var near []Place
	for _, h := range p.hosts {
		if strings.EqualFold(h.Name, name) {
			return []Place{{Name: h.Name}}
		}
		if exact.hasHost(h) {
			return []Place{exact}
		}
		if strings.EqualFold(h.Alias, name) || fleet.SameHost(h.Name, name) {
			near = append(near, Place{Name: h.Name})
		}
	}
	return near
}

// resolveRange reads node[01-08] as those of its hosts that exist.
func (p *parser) resolveRange(pattern string) []Place {
	names, err := text.ExpandHosts(pattern)
	if err != nil {
		return nil
	}
	slices.Sort(names)
	var places []Place
	for _, h := range p.hosts {
		if _, ok := slices.BinarySearch(names, strings.ToLower(h.Name)); ok {
			places = append(places, Place{Name: h.Name})
		}
	}
	return places
}

// checkGPU refuses a GPU that the place's hosts are known not to have.
func (p *parser) checkGPU(place Place) error {
	if place.GPU == "" {
		return nil
	}
	var labels []string
	for _, h := range p.hosts {
		if !place.hasHost(h) {
			continue
		}
		if h.Problem != nil && len(h.GPUs) == 0 {
			return nil // its GPUs have never been seen
		}
		for i := range h.GPUs {
			if place.hasGPU(&h.GPUs[i]) {
				return nil
			}
			labels = text.AppendNew(labels, h.GPUs[i].Label)
		}
	}
	if len(labels) == 0 {
		return fmt.Errorf("%s has no GPU", place.Name)
	}
	return fmt.Errorf("%s has no GPU %s, only GPU %s", place.Name, place.GPU, text.List(labels, "and", 8))
}

func (p *parser) unknown(word string) error {
	if strings.ContainsAny(word, "*?[") {
		return fmt.Errorf("no host matches %q", word)
	}
	var names []string
	for _, h := range p.hosts {
		names = append(names, h.Name)
	}
	if guess := text.Closest(word, Vocabulary(p.hosts)); guess != "" {
		return fmt.Errorf("there is no host, tag or model %q. Did you mean %s?", word, guess)
	}
	return fmt.Errorf("there is no host, tag or model %q. Try a host (%s), a model such as v100, a size such as 16gb, or a count",
		word, text.List(names, "or", 4))
}

// Vocabulary lists the words that a selector can use for these hosts.
func Vocabulary(hosts []*fleet.Host) []string {
	words := []string{"shared"}
	for _, h := range hosts {
		words = append(append(words, h.Name), h.Tags...)
		if h.Node != nil {
			words = append(append(words, h.Node.Cluster.Name), h.Node.Partitions...)
		}
		for i := range h.GPUs {
			if firstOfModel(h, i) {
				words = append(words, strings.Fields(strings.ToLower(h.GPUs[i].ShortModel()))...)
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func startsWithDigit(word string) bool { return word != "" && word[0] >= '0' && word[0] <= '9' }
