package fleet

import "testing"

func TestOnlyAHostFarOutOfBoundsIsSick(t *testing.T) {
	full := Disk{Path: "/", SizeMiB: 100 << 10, FreeMiB: 12}
	for _, c := range []struct {
		machine Machine
		want    string
	}{
		{Machine{}, ""},
		{Machine{Load: Some(500.0)}, ""},
		{Machine{FreeRAMMiB: Some(1024), Load: Some(31.0), CPUs: Some(2)}, ""},
		{Machine{Load: Some(255.0), CPUs: Some(64)}, ""},
		{Machine{Disks: []Disk{{"/tmp", 512, 400}, {"/data", 100 << 20, 50 << 10}}}, ""},
		{Machine{Load: Some(256.0), CPUs: Some(64)}, "h has a load of 256 on 64 CPUs."},
		{Machine{Disks: []Disk{full, {"/data", 1 << 20, 1024}, {"/tmp", 512, 3}}}, "h has a full disk (/ and /tmp)."},
		{Machine{DiskHung: true}, "h has a disk that doesn't answer."},
		{
			Machine{FreeRAMMiB: Some(39), Load: Some(190.2), CPUs: Some(2), Disks: []Disk{full}},
			"h has only 39 MB of RAM free, a load of 190 on 2 CPUs and a full disk (/).",
		},
	} {
		h := Host{Info: Info{Name: "h"}, Machine: &c.machine, GPUs: []GPU{{}}}
		if got := h.Sickness(); got != c.want {
			t.Errorf("%+v gives %q, want %q", c.machine, got, c.want)
		}
	}
}

func TestOldReadingsMakeNoHostSick(t *testing.T) {
	m, gpus := &Machine{FreeRAMMiB: Some(39)}, []GPU{{}}
	for name, h := range map[string]Host{
		"a silent host":             {Machine: m, GPUs: gpus, Problem: &Problem{}},
		"a node whose probe failed": {Machine: m, GPUs: gpus, Source: Source{Kind: Slurm}},
		"a VM that is off":          {Machine: m, GPUs: gpus, Source: Source{Kind: Azure}},
	} {
		if h.Sick() {
			t.Errorf("%s is sick", name)
		}
	}
}
