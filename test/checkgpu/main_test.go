package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/simlab"
)

func TestMain(m *testing.M) { binary.Main(m) }

// library stands in for the driver's. Like the real one, it has no device unless the environment leaves it one.
const library = `
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int cuInit(unsigned flags) { char *v = getenv("CUDA_VISIBLE_DEVICES"); return v && strcmp(v, "0") ? 100 : 0; }
int cuDeviceGet(int *device, int n) { *device = 0; return n ? 101 : 0; }
int cuDeviceGetUuid(unsigned char *uuid, int device) {
	for (int i = 0; i < 16; i++) sscanf(getenv("CARD") + 2*i, "%2hhx", uuid + i);
	return 0;
}
int cuCtxCreate_v2(void **context, unsigned flags, int device) {
	FILE *f = fopen(getenv("HOLDER"), "w");
	fprintf(f, "%d", getpid());
	return fclose(f);
}
int cuMemAlloc_v2(unsigned long long *memory, size_t size) { return 0; }
`

const nvidiaSMI = `#!/bin/sh
pid=$(cat "$HOLDER" 2>/dev/null)
if [ "$pid" ] && [ -d "/proc/$pid" ]; then sed "s/4194301/$pid/" "$HOLDER.busy"; else cat "$HOLDER.free"; fi
`

// standInMachine gives this process a scripted nvidia-smi and a stand-in for CUDA, and returns their folder.
func standInMachine(t *testing.T, cards ...sim.CardSpec) string {
	testbed.Program(t, "python3")
	dir := t.TempDir()
	compile := exec.Command(testbed.Program(t, "cc"), "-shared", "-fPIC", "-x", "c", "-o", filepath.Join(dir, "libcuda.so.1"), "-")
	compile.Stdin = strings.NewReader(library)
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	host := simlab.NewLab(time.Now).Add(sim.HostSpec{Name: "box", Cards: cards})
	write(t, dir, "holder.free", host.XML())
	host.Start(sim.Proc{PID: 4194301, Login: "alice", Command: "python3", GPUs: []int{0}, MemoryMiB: 400})
	write(t, dir, "holder.busy", host.XML())
	write(t, dir, "nvidia-smi", nvidiaSMI)
	uuid := regexp.MustCompile(`GPU-([0-9a-f-]+)`).FindStringSubmatch(host.XML())[1]
	t.Setenv("CARD", strings.ReplaceAll(uuid, "-", ""))
	t.Setenv("HOLDER", filepath.Join(dir, "holder"))
	t.Setenv("LD_LIBRARY_PATH", dir)
	t.Setenv("TMPDIR", dir)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

func write(t *testing.T, dir, name, text string) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestACardGoesFromFreeToIdleAndBack(t *testing.T) {
	gpubot := binary.Path(t)
	standInMachine(t, gpuhost.T4)
	var out strings.Builder
	err := run(t.Context(), gpubot, &out)
	steps := regexp.MustCompile(`(?m)^ok  ([a-z ]+):`).FindAllStringSubmatch(out.String(), -1)
	var passed []string
	for _, step := range steps {
		passed = append(passed, step[1])
	}
	if want := "[free the pasted line busy the owner idle free]"; err != nil || fmt.Sprint(passed) != want {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestALineThatGivesAnotherCardFails(t *testing.T) {
	gpubot := binary.Path(t)
	dir := standInMachine(t, gpuhost.T4)
	write(t, dir, "python3", "#!/bin/sh\nexit 127\n") // so that the C program is used
	t.Setenv("CARD", strings.Repeat("ab", 16))
	if err := run(t.Context(), gpubot, &strings.Builder{}); err == nil || !strings.Contains(err.Error(), "gave the GPU abab") {
		t.Error(err)
	}
}

func TestAMachineWithNoCardFails(t *testing.T) {
	if _, err := exec.LookPath("nvidia-smi"); err == nil {
		t.Skip("this machine has nvidia-smi")
	}
	if err := run(t.Context(), binary.Path(t), &strings.Builder{}); err == nil || !strings.Contains(err.Error(), "no NVIDIA card") {
		t.Error(err)
	}
}
