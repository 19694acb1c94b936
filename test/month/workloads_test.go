package month

import "time"

// workload is how a program behaves. All the figures are model-made, and none is a recording.
type workload struct {
	// work plays until the owner walks away or the job hangs, and after from then on.
	work, after   script
	memoryPercent int
	// title is its process's name, if that isn't an ordinary script's.
	title string
	// firstCardOnly is set if it only holds memory on its other cards.
	firstCardOnly bool
}

const ms = time.Millisecond

// cycle plays the phases that round returns, over and over.
func cycle(round func(dice) []phase) script {
	return func(d dice) func() phase {
		var queue []phase
		return func() phase {
			if len(queue) == 0 {
				queue = round(d)
			}
			next := queue[0]
			queue = queue[1:]
			return next
		}
	}
}

// resting plays a script on top of the CPU that a process's threads use anyway:
// a rate between lo and hi cores for each process, which wanders by a third.
func resting(lo, hi float64, s script) script {
	return func(d dice) func() phase {
		next, rate := s(d), d.within(lo, hi)
		var rest phase
		return func() phase {
			if rest.length == 0 {
				rest = next()
			}
			p := rest
			p.length, p.cpu = min(p.length, 20*time.Second), p.cpu+rate*d.within(0.67, 1.33)
			rest.length -= p.length
			return p
		}
	}
}

func steady(p phase) script {
	p.length = time.Hour
	return cycle(func(dice) []phase { return []phase{p} })
}

func kernel(s script) script { return resting(0.0002, 0.005, s) }

// chores is a burst of CPU, of lo to hi, once in each period.
func chores(period, lo, hi time.Duration) script {
	return cycle(func(d dice) []phase { return []phase{{length: period}, {length: d.between(lo, hi), cpu: 1}} })
}

// requests come in bursts, with pauses of up to gap.
func requests(gap time.Duration) script {
	return kernel(cycle(func(d dice) []phase {
		round := []phase{{length: d.between(time.Minute, gap)}}
		for range 3 + d.IntN(60) {
			round = append(round, phase{length: d.between(30*ms, 300*ms), gpu: 80, cpu: 1}, phase{length: ms + d.around(2*time.Second)})
		}
		return round
	}))
}

var (
	asleep = steady(phase{})
	train  = cycle(func(d dice) []phase {
		return []phase{{length: d.between(time.Minute, 5*time.Minute), gpu: d.within(80, 100), cpu: 2}, {length: 2 * time.Second, cpu: 1}}
	})
	// A checkpoint waits for a slow disk, and an evaluation runs on the CPU.
	pauses = cycle(func(d dice) []phase {
		return []phase{
			{length: d.between(8*time.Minute, 40*time.Minute), gpu: 95, cpu: 2}, {length: 20 * time.Minute, cpu: 0.01},
			{length: d.between(8*time.Minute, 40*time.Minute), gpu: 95, cpu: 2}, {length: 20 * time.Minute, cpu: 1},
		}
	})
	loading = cycle(func(d dice) []phase {
		return []phase{{length: d.between(10*time.Second, 20*time.Second), cpu: 8}, {length: 4 * time.Second, gpu: 90, cpu: 8}}
	})
	cells = kernel(cycle(func(d dice) []phase {
		return []phase{{length: d.between(25*time.Minute, 35*time.Minute)}, {length: 2 * time.Second, gpu: 60, cpu: 1}}
	}))
	bursts  = requests(45 * time.Minute)
	trickle = kernel(cycle(func(d dice) []phase {
		return []phase{{length: ms + d.around(4*time.Minute)}, {length: d.between(60*ms, 200*ms), gpu: 70, cpu: 1}}
	}))
	// With blocking synchronisation, the CPU sleeps while the GPU computes.
	longKernels = resting(0.0005, 0.002, steady(phase{gpu: 100}))

	training   = &workload{work: train, after: kernel(asleep), memoryPercent: 90}
	pausing    = &workload{work: pauses, after: kernel(asleep), memoryPercent: 85}
	notebook   = &workload{work: cells, after: kernel(asleep), memoryPercent: 40}
	inference  = &workload{work: bursts, after: kernel(chores(10*time.Second, ms, 5*ms)), memoryPercent: 50}
	tensorFlow = &workload{work: train, after: kernel(asleep), memoryPercent: 95, firstCardOnly: true}
	spinning   = &workload{work: train, after: steady(phase{cpu: 1}), memoryPercent: 60}
	neighbour  = &workload{work: train, memoryPercent: 45}
	// The month's slow polls can miss the smallest burst, so its servers pause for less.
	server = &workload{work: requests(20 * time.Minute), after: inference.after, memoryPercent: 50}
	// An experiment tracker reads the system's figures, and uploads them twice a minute.
	tracked = &workload{work: cells, after: resting(0.003, 0.02, chores(30*time.Second, 20*ms, 120*ms)), memoryPercent: 40}
)
