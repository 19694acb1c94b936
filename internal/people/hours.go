package people

import (
	"cmp"
	"strings"
	"time"

	"gpubot/internal/config"
)

// Hours is a daily span, in minutes after midnight. It is empty if From equals To.
type Hours struct {
	From int `json:"from"`
	To   int `json:"to"`
}

func (h Hours) String() string { return strings.ReplaceAll(config.QuietHours(h).String(), "-", "–") }

// Zone is the person's time zone, or the lab's. The person may be nil.
func (d *Directory) Zone(p *Person) *time.Location {
	var own string
	if p != nil {
		own = p.Zone
	}
	return cmp.Or(d.zone(own), d.zone(d.cfg.TimeZone), time.Local)
}

func (d *Directory) zone(name string) *time.Location {
	loc, ok := d.zones[name]
	if !ok && name != "" {
		loc, _ = time.LoadLocation(name) // nil for a name that isn't known
		d.zones[name] = loc
	}
	return loc
}

// QuietHours are the person's own, or the lab's.
func (d *Directory) QuietHours(p *Person) Hours {
	if p != nil && p.Quiet != nil {
		return *p.Quiet
	}
	return Hours(d.cfg.QuietHours)
}

// SetQuietHours records the person's choice; nil goes back to the lab's.
func (d *Directory) SetQuietHours(p *Person, h *Hours) {
	p.Quiet = h
	d.people.Put(p.ID, p)
}

// InQuietHours reports whether it is the person's quiet hours.
func (d *Directory) InQuietHours(p *Person, now time.Time) bool {
	h := d.QuietHours(p)
	hour, minute, _ := now.In(d.Zone(p)).Clock()
	at := hour*60 + minute
	if h.From <= h.To {
		return at >= h.From && at < h.To
	}
	return at >= h.From || at < h.To
}

// QuietEnds is when the person's quiet hours next end.
func (d *Directory) QuietEnds(p *Person, now time.Time) time.Time {
	return Next(now.In(d.Zone(p)), d.QuietHours(p).To)
}

// Next is the first time after now when the clock in now's zone shows so many
// minutes after midnight.
func Next(now time.Time, minutes int) time.Time {
	y, m, day := now.Date()
	at := time.Date(y, m, day, 0, minutes, 0, 0, now.Location())
	if !at.After(now) {
		at = time.Date(y, m, day+1, 0, minutes, 0, 0, now.Location())
	}
	return at
}

// Clock writes a time for the person, with the day unless it is today.
func (d *Directory) Clock(p *Person, at, now time.Time) string {
	return Clock(at, now.In(d.Zone(p)))
}

// Clock writes a time in now's zone, with the day unless it is today.
func Clock(at, now time.Time) string {
	at = at.In(now.Location())
	switch {
	case at.Year() == now.Year() && at.YearDay() == now.YearDay():
		return at.Format("15:04")
	case at.Sub(now).Abs() < 6*24*time.Hour:
		return at.Format("Mon 15:04")
	}
	return at.Format("2 Jan 15:04")
}
