package history

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
)

func serving(g fleet.GPU) fleet.GPU {
	g.Uses[0].Server = "vLLM"
	return g
}

func TestServersIdleHoursAreShownApart(t *testing.T) {
	l := newLab(t, noon)
	l.see("wildfire", noon, 4*time.Hour,
		serving(t4(fleet.Idle, "alice")), serving(t4(fleet.Busy, "alice")), t4(fleet.Idle, "bob"), serving(t4(fleet.Idle, "carol", "bob")))
	l.restart(noon)
	r := l.report("today", noon)
	same(t, "total", r.Total, Hours{16, 16, 12, 4})
	same(t, "people", r.People, []Person{{"alice", 8, 4, 4}, {"bob", 6, 6, 0}, {"carol", 2, 2, 0}})
	same(t, "an hour", r.Timeline[9].Hours, Hours{4, 4, 3, 1})

	var out bytes.Buffer
	check(t, r.WriteCSV(&out))
	said := r.Message().Plain() + "\n" + out.String()
	for _, want := range []string{
		"Model servers account for 4 of the idle hours.", "Login  used h  idle h  servers", "alice       8       4        4", ",,8.000,4.000,,,,4.000\n",
	} {
		if !strings.Contains(said, want) {
			t.Errorf("no %q in:\n%s", want, said)
		}
	}
	if digest := r.Digest().Plain(); strings.Contains(digest, "servers") {
		t.Errorf("the servers' total points at their one owner:\n%s", digest)
	}

	check(t, l.Forget("", []string{"alice"}))
	same(t, "people, one forgotten", l.report("today", noon).People, []Person{{"", 8, 4, 4}, {"bob", 6, 6, 0}, {"carol", 2, 2, 0}})

	check(t, l.Flush(noon.Add(keepHourly+day)))
	same(t, "expired hours", l.report("24h", noon).Total, Hours{})
	same(t, "the day", l.report("today", noon).Total, Hours{16, 16, 12, 4})
}
