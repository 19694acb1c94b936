package replay

import (
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/fleet"
)

// trace is a lab's recorded load. Its samples are in order of time.
type trace struct {
	cards   []card
	samples []sample
}

type place struct {
	host  string
	index int
}

type card struct {
	place
	model    string
	totalMiB int
}

// sample is one look at one card, or at a host that didn't answer.
type sample struct {
	at time.Time
	place
	util, usedMiB fleet.Maybe[int]
	processes     []process
	// unlisted is set if the card's processes couldn't be seen.
	unreachable, unlisted bool
}

type process struct {
	run, user, class string
	mib              fleet.Maybe[int]
}

// readTrace reads a folder's gpus.csv and samples.csv.gz.
func readTrace(dir string) (*trace, error) {
	t := &trace{}
	err := readFile(filepath.Join(dir, "gpus.csv"), "host,gpu,model,total_mib", t.addCard)
	if err != nil {
		return nil, err
	}
	err = readFile(filepath.Join(dir, "samples.csv.gz"), "t,host,gpu,util,mem_mib,procs", t.addSample)
	if err == nil && len(t.samples) == 0 {
		err = fmt.Errorf("%s has no samples", dir)
	}
	return t, err
}

func readFile(path, heading string, add func(row []string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		text, err = gzip.NewReader(file)
	}
	if err == nil {
		err = readRows(text, heading, add)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func readRows(text io.Reader, heading string, add func(row []string) error) error {
	rows := csv.NewReader(text)
	rows.LazyQuotes = true // a byte-order mark may stand before the first quote
	first, err := rows.Read()
	found := strings.NewReplacer("\ufeff", "", `"`, "", " ", "").Replace(strings.ToLower(strings.Join(first, ",")))
	if err != nil || found != heading || len(first) != strings.Count(heading, ",")+1 {
		return fmt.Errorf("the first line must be %s", heading)
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		if strings.Join(row, "") == "" {
			continue
		}
		if err := add(row); err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// figure reads a whole number, which may be left out.
func figure(text string) (fleet.Maybe[int], error) {
	if text == "" {
		return fleet.Maybe[int]{}, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return fleet.Maybe[int]{}, fmt.Errorf("%q is not a whole number", text)
	}
	return fleet.Some(n), nil
}

func (t *trace) addCard(row []string) error {
	index, indexErr := figure(row[1])
	total, totalErr := figure(row[3])
	t.cards = append(t.cards, card{place{row[0], index.Value}, row[2], total.Value})
	return cmp.Or(indexErr, totalErr)
}

func (t *trace) addSample(row []string) error {
	seconds, timeErr := figure(row[0])
	index, indexErr := figure(row[2])
	util, utilErr := figure(row[3])
	used, usedErr := figure(row[4])
	processes, processErr := readProcesses(row[5])
	if err := cmp.Or(timeErr, indexErr, utilErr, usedErr, processErr); err != nil {
		return err
	}
	s := sample{
		at: time.Unix(int64(seconds.Value), 0).UTC(), place: place{row[1], index.Value}, util: util, usedMiB: used,
		processes: processes, unreachable: row[5] == "unreachable", unlisted: row[5] == "unlisted",
	}
	isListed := func(c card) bool { return c.place == s.place || (s.unreachable && c.host == s.host) }
	switch {
	case !slices.ContainsFunc(t.cards, isListed):
		return fmt.Errorf("%s:%d isn't in gpus.csv", s.host, s.index)
	case len(t.samples) > 0 && s.at.Before(t.samples[len(t.samples)-1].at):
		return errors.New("its time is before the line above's; sort the file by t")
	}
	t.samples = append(t.samples, s)
	return nil
}

func readProcesses(text string) (processes []process, err error) {
	if text == "" || text == "unreachable" || text == "unlisted" {
		return nil, nil
	}
	for one := range strings.SplitSeq(text, ";") {
		parts := strings.Split(one, ":")
		if len(parts) != 4 {
			return nil, fmt.Errorf("%q is not RUN:USER:CLASS:MIB", one)
		}
		mib, err := figure(parts[3])
		if err != nil {
			return nil, err
		}
		processes = append(processes, process{parts[0], parts[1], parts[2], mib})
	}
	return processes, nil
}

// interval is the usual time between two samples of a card.
func (t *trace) interval() time.Duration {
	var gaps []time.Duration
	last := map[place]time.Time{}
	for _, s := range t.samples {
		if before, ok := last[s.place]; ok && s.at.After(before) {
			gaps = append(gaps, s.at.Sub(before))
		}
		last[s.place] = s.at
	}
	if len(gaps) == 0 {
		return time.Minute
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}
