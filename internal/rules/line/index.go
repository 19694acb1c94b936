package line

import (
	"iter"
	"slices"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/record"
	"gpubot/internal/selector"
)

// requestIndexes spare a poll or a command from reading the whole line.
type requestIndexes struct {
	byPerson record.Index[int64, Request]
	// byPlace lists a request under the names of its places, or else under anywhere.
	// sharedByPlace does so for those that would share a GPU.
	byPlace, sharedByPlace record.Index[int64, Request]
}

// anywhere is the label of a request that names no place, or a glob.
const anywhere = ""

func indexRequests(requests record.Table[int64, Request]) requestIndexes {
	places := func(r *Request) []string {
		if names := r.Selector.PlaceNames(); names != nil {
			return names
		}
		return []string{anywhere}
	}
	return requestIndexes{
		byPerson: requests.IndexBy(func(r *Request) string { return r.Person }),
		byPlace:  requests.Index(places),
		sharedByPlace: requests.Index(func(r *Request) []string {
			if !r.Selector.Shared {
				return nil
			}
			return places(r)
		}),
	}
}

// mayCover yields, in order, the requests in an index by place that a host could be of use to.
func mayCover(index record.Index[int64, Request], h *fleet.Host) iter.Seq[*Request] {
	labels := []string{anywhere}
	for name := range selector.NamesOf(h) {
		labels = append(labels, strings.ToLower(name))
	}
	return index.All(labels...)
}

// coverage returns a test of whether any of some hosts may meet a request.
func coverage(hosts []*fleet.Host) func(*Request) bool {
	named := map[string][]*fleet.Host{}
	for _, h := range hosts {
		for name := range selector.NamesOf(h) {
			name = strings.ToLower(name)
			named[name] = append(named[name], h)
		}
	}
	return func(r *Request) bool {
		places := r.Selector.PlaceNames()
		if places == nil {
			return slices.ContainsFunc(hosts, r.mayBeMetBy)
		}
		return slices.ContainsFunc(places, func(place string) bool { return slices.ContainsFunc(named[place], r.mayBeMetBy) })
	}
}
