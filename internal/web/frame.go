package web

import (
	"context"
	"errors"
	"html/template"
	"strings"
	"time"

	"gpubot/internal/rules"
	"gpubot/internal/selector"
)

// frame is the live content of a page at one instant, as parts that can be
// replaced one by one. It doesn't change once drawn.
type frame struct {
	Title string
	Now   time.Time
	zone  *time.Location
	parts []part
	// missing is set when the view is of a host that isn't known.
	missing bool
	err     error
}

// part is one element. Its HTML holds no age, so it changes only when the lab does.
type part struct {
	place
	html string
}

// place puts a part in the element whose id is Slot.
type place struct {
	Slot string `json:"slot"`
	Key  string `json:"key"`
}

func (s *Server) draw(ctx context.Context, v view) *frame {
	f := &frame{}
	var line waitingLine
	s.engine.UpdateDeferred(func(tx *rules.Tx) {
		f.Now, f.zone, line = tx.Now, tx.People.Zone(nil), s.waitingLine(tx, v.Host)
	})
	if v.Host == "" {
		s.drawLab(f, v)
	} else {
		s.drawHost(ctx, f, v.Host)
	}
	if !f.missing {
		f.add("panels", "line", "line", line)
	}
	return f
}

// add draws a part with the named template.
func (f *frame) add(slot, key, name string, data any) {
	var html strings.Builder
	f.err = errors.Join(f.err, templates.ExecuteTemplate(&html, name, data))
	f.parts = append(f.parts, part{place{slot, key}, html.String()})
}

// Slot returns the parts in one slot.
func (f *frame) Slot(slot string) template.HTML {
	var html strings.Builder
	for _, p := range f.parts {
		if p.Slot == slot {
			html.WriteString(`<div class="part" data-key="` + template.HTMLEscapeString(p.Key) + `">` + p.html + `</div>`)
		}
	}
	return template.HTML(html.String()) // each part came from a template
}

// stamp is an instant that the script shows as an age.
type stamp struct {
	Millis int64
	Clock  string
}

func (f *frame) stamp(at time.Time) *stamp {
	if at.IsZero() {
		return nil
	}
	return &stamp{at.UnixMilli(), at.In(f.zone).Format("2 Jan 15:04:05")}
}

// waitingLine is the front of the line, and how many more there are.
type waitingLine struct {
	Places      []waiter
	Total, More int
	OneHost     bool
}

type waiter struct{ Name, Wants, Standing string }

// waitingLine lists everyone, or those whom one host could serve.
func (s *Server) waitingLine(tx *rules.Tx, host string) (line waitingLine) {
	const shown = 8
	h := tx.Host(host)
	line.OneHost = h != nil
	for _, r := range s.engine.Line.Requests() {
		if h != nil && r.Selector.Pick(h, selector.AnyState) == nil {
			continue
		}
		if line.Total++; line.Total > shown {
			line.More++
			continue
		}
		line.Places = append(line.Places, waiter{tx.People.Name(r.Person), r.Selector.String(), s.engine.Line.Standing(tx, r)})
	}
	return line
}
