package probe

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// disksEvery is how often the probe is asked to measure the disks, which costs four small programs.
const disksEvery = time.Minute

// diskReading is the last measurement of a host's disks.
type diskReading struct {
	at    time.Time
	disks []fleet.Disk
	hung  bool
}

// newMarker returns a run's random marker. One that starts with "d" asks for the
// disks: a locked key takes nothing else from the client that could say so.
func newMarker(withDisks bool) string {
	var random [16]byte
	rand.Read(random[:])
	first := "0"
	if withDisks {
		first = "d"
	}
	return first + hex.EncodeToString(random[:])[1:]
}

// readOnlyTypes are the magic numbers of squashfs, EROFS and ISO 9660, which are always full.
var readOnlyTypes = []string{"73717368", "e0f5e1e2", "9660"}

const (
	// leastDiskMiB leaves out what only stands for a disk, such as the root of an image-based system.
	leastDiskMiB = 64
	mostDisks    = 32
)

// readDisk reads "TYPE BLOCKSIZE BLOCKS AVAILABLE PATH".
func (f *Facts) readDisk(line string) {
	fields := strings.Fields(line)
	if len(fields) != 5 || slices.Contains(readOnlyTypes, fields[0]) || len(f.disks) == mostDisks {
		return
	}
	block, blocks, available := Whole(fields[1]), decimal(fields[2]), decimal(fields[3])
	if !block.Known || !blocks.Known || !available.Known {
		return
	}
	toMiB := func(blocks float64) int { return int(blocks * float64(block.Value) / (1 << 20)) }
	disk := fleet.Disk{Path: text.Line(fields[4], 200), SizeMiB: toMiB(blocks.Value), FreeMiB: toMiB(available.Value)}
	repeated := slices.ContainsFunc(f.disks, func(d fleet.Disk) bool { return d.Path == disk.Path })
	if disk.SizeMiB >= leastDiskMiB && !repeated {
		f.disks = append(f.disks, disk)
	}
}
