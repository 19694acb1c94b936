package alert

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// duplicate is a second name for a host, of which the admins have been told. Its JSON form is stored.
type duplicate struct {
	Name string `json:"name"`
	Host string `json:"host"`
}

// reportDuplicates waits for an admin to be known, which at a first start comes after the first polls.
func (a *Alerts) reportDuplicates(tx *rules.Tx, h *fleet.Host) {
	for _, name := range h.OtherNames {
		if a.duplicates.Get(name) != nil || len(tx.People.Admins()) == 0 {
			continue
		}
		a.duplicates.Put(name, &duplicate{Name: name, Host: h.Name})
		m := message.Newf("%s is the same machine as %s, so I show its GPUs once, under %s. Please take one of the two out of my config.",
			name, h.Name, h.Name)
		m.Subject = name + " is the same machine as " + h.Name
		tx.TellAdmins("duplicate host", m)
	}
}

func (a *Alerts) forgetDuplicates(tx *rules.Tx) {
	a.duplicates.DeleteFunc(func(d *duplicate) bool {
		h := tx.Host(d.Host)
		return h == nil || !slices.Contains(h.OtherNames, d.Name)
	})
}

// Renamed implements rules.Rule.
func (a *Alerts) Renamed(_ *rules.Tx, r fleet.Rename) {
	for _, f := range a.faults.Where(func(f *fault) bool { return f.Host == r.From }) {
		a.faults.Delete(f.key())
		f.Host, f.Name = r.To, r.Name(f.Name)
		if !f.Told {
			f.Batch = 0 // A report that is still to go is written anew.
		}
		a.faults.Put(f.key(), f)
	}
}
