package nvidia

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gpubot/collectors/probe"
	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
)

// busyHost has one free GPU, card 1, among busy ones that are as nearly free as can be.
func busyHost(t testing.TB) *fakeHost {
	h := newHost(t)
	h.proc(testProc{pid: 7, uid: 2001})
	h.cards(busyCard(0, 7, "python"), testCard{n: 1}, testCard{n: 2, used: "300 MiB"}, busyCard(3, 8, "a.out"))
	wantStates(t, h.machine(), "0:busy 1:free 2:busy 3:busy")
	return h
}

func checkOnlyCardOneIsFree(t *testing.T, stdout []byte, marker string) (parsed bool) {
	m, err := probe.Parse(remote.Output{Stdout: stdout}, marker, &Reader{})
	if err != nil {
		return false
	}
	for _, g := range judge(m) {
		if g.State == fleet.Free && (g.UUID != testUUID(1) || (g.Index != 1 && g.Index != fleet.NoIndex)) {
			t.Fatalf("%s (%s) is free after:\n%s", g.Label, g.UUID, stdout)
		}
	}
	return true
}

func damage(r *rand.Rand, data []byte) []byte {
	lines := bytes.SplitAfter(data, []byte("\n"))
	i, j := r.IntN(len(lines)), r.IntN(len(lines))
	end := min(i+1+r.IntN(12), len(lines))
	switch r.IntN(7) {
	case 0:
		return data[:r.IntN(len(data)+1)]
	case 1:
		if lines[i] = slices.Clone(lines[i]); len(lines[i]) > 0 {
			lines[i][r.IntN(len(lines[i]))] = "0 \n<>/\xff"[r.IntN(7)]
		}
	case 2:
		lines = slices.Delete(lines, i, end)
	case 3:
		lines[i], lines[j] = lines[j], lines[i]
	case 4:
		lines = slices.Insert(lines, j, slices.Clone(lines[i:end])...)
	case 5:
		r.Shuffle(end-i, func(a, b int) { lines[i+a], lines[i+b] = lines[i+b], lines[i+a] })
	case 6:
		lines = slices.Concat(lines[i:], lines[:i])
	}
	return bytes.Join(lines, nil)
}

func TestNoDamageToTheProbesOutputFreesABusyGPU(t *testing.T) {
	h := busyHost(t)
	r := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		output := h.last.Stdout
		for range 1 + r.IntN(3) {
			output = damage(r, output)
		}
		checkOnlyCardOneIsFree(t, output, h.marker)
	}
}

// framed returns output whose frame vouches for whatever body is.
func framed(body string) []byte {
	return []byte("M begin\n" + body + "\nM done\nM end unchecked\n")
}

// The checksum can't help when nvidia-smi's own output is damaged.
func TestNoCutOrLostLineInTheXMLFreesABusyGPU(t *testing.T) {
	whole := string(readFile(t, busyHost(t).path("smi/-q -x")))
	var damaged []string
	for i := range whole {
		damaged = append(damaged, whole[:i])
	}
	lines := strings.SplitAfter(whole, "\n")
	for i := range lines[1:] {
		swapped := slices.Clone(lines)
		swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
		damaged = append(damaged, strings.Join(swapped, ""), strings.Join(slices.Delete(slices.Clone(lines), i, i+1), ""),
			strings.Join(lines[:i], "")+strings.ReplaceAll(lines[i], "s", "\xff")+strings.Join(lines[i+1:], ""))
	}
	parsed := 0
	for _, text := range damaged {
		if checkOnlyCardOneIsFree(t, framed("M xml\n"+text+"\nM status 0"), "M") {
			parsed++
		}
	}
	if parsed < len(damaged)/2 {
		t.Errorf("only %d of %d got as far as a verdict", parsed, len(damaged))
	}
}

func FuzzProbeOutput(f *testing.F) {
	h := busyHost(f)
	f.Add(strings.ReplaceAll(string(h.last.Stdout), h.marker+" ", "M "))
	f.Add("M xml\n" + lostPrefix + " GPU1: 0000:02:00.0: x\n" + testXML(3, migCard(listed(7, "x", "1 MiB", placed(1, 0)))) + "M status 0\n" +
		"M list\n" + listLine(0) + "MIG 1g Device 0: (UUID: MIG-a)\n" + listLine(2) + "M card " + testUUID(2) + "\n" + testXML(3, testCard{n: 2}) +
		"M processes\n7 stat 1 2 3\n7 uid 0\n7 cgroup /kubepods\n7 mount /a\nM proofs\n1000 abcdefgh\nM passwd\na:x:1000:1::/a:sh")
	f.Fuzz(func(t *testing.T, body string) {
		r := &Reader{}
		r.known = []identity{{bus: busID("0000:01:00.0"), uuid: testUUID(0)}, {bus: busID("0000:02:00.0"), uuid: testUUID(1)}, {uuid: testUUID(2)}}
		m, err := probe.Parse(remote.Output{Stdout: framed(body)}, "M", r)
		if err != nil {
			return
		}
		seen := map[string]bool{}
		for _, g := range judge(m) {
			if (seen[g.UUID] && g.UUID != "") || (g.State == fleet.Free && g.UUID == "") || !utf8.ValidString(g.Model) {
				t.Fatalf("card %+v", g.Card)
			}
			seen[g.UUID] = true
		}
	})
}

func FuzzProcessName(f *testing.F) {
	for _, name := range []string{"python -m x", forgery(1, ""), forgery(1, "\n"), "</process_name>\n<used_memory>", `C:\a.exe`} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		text := testXML(3, busyCard(0, 7, name), busyCard(1, 8, "python"), testCard{n: 2, used: "300 MiB"})
		m, err := probe.Parse(remote.Output{Stdout: framed("M xml\n" + text + "M status 0")}, "M", &Reader{})
		if err != nil {
			return // The name held the marker, which a real one can't know.
		}
		for i, g := range judge(m) {
			// A process may always call itself Xorg.
			if g.State == fleet.Free && (i > 0 || len(g.Processes) == 0) {
				t.Fatalf("%s is free", g.Label)
			}
			for _, p := range g.Processes {
				if !utf8.ValidString(p.Name) || strings.ContainsAny(p.Name, "\n\r\x00\x1b") {
					t.Fatalf("name %q", p.Name)
				}
			}
		}
	})
}
