package slurm

import (
	"strings"
	"testing"

	"gpubot/collectors/batch"
	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
	bed "gpubot/test/testbed/cluster"
)

// outputs are what scontrol prints, by the word after "show".
type outputs struct{ node, partition, reservation, job string }

// scontrol prints the file that its last argument names, and refuses other flags than the script's.
const scontrol = `#!/bin/sh
case "$*" in
"-a -d show node" | "-a -d show job" | "-a -o show partition" | "-o show reservation") ;;
*) echo "unexpected: $*" >&2; exit 1 ;;
esac
for what; do :; done
if [ -e "$what.err" ]; then cat "$what.err" >&2; exit 1; fi
cat "$what"
`

// standIn runs the real script against these outputs, and any more files.
func (o outputs) standIn(t *testing.T, more ...string) bed.StandIn {
	files := map[string]string{"scontrol": scontrol, "node": o.node, "partition": o.partition, "reservation": o.reservation, "job": o.job}
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = more[i+1]
	}
	return bed.NewStandIn(t, files)
}

// collect gives these outputs to the parser, with no shell.
func (o outputs) collect(t *testing.T, options batch.Options) ([]fleet.Report, error) {
	return New(options, bed.RunnerFunc(func(script string) remote.Output {
		return batch.Reply(script, batch.Section{Name: "nodes", Out: o.node}, batch.Section{Name: "partitions", Out: o.partition},
			batch.Section{Name: "reservations", Out: o.reservation}, batch.Section{Name: "jobs", Out: o.job})
	})).Collect(t.Context())
}

func (o outputs) look(t *testing.T, options batch.Options) bed.View {
	t.Helper()
	reports, err := o.collect(t, options)
	if err != nil {
		t.Fatal(err)
	}
	return bed.Judge(reports)
}

const (
	aNode = `NodeName=n1 Arch=x86_64
   CPUAlloc=4 CPUEfctv=16 CPUTot=16
   ActiveFeatures=(null)
   Gres=gpu:v100:2
   GresUsed=gpu:v100:1(IDX:0)
   RealMemory=64000 AllocMem=8000 FreeMem=100
   State=MIXED ThreadsPerCore=1 Owner=N/A MCS_label=N/A
   Partitions=gpu
   BootTime=1900000000

`
	aPartition = "PartitionName=gpu AllowGroups=ALL RootOnly=NO State=UP\n"
	aJob       = `JobId=7 JobName=train
   UserId=alice(1000) GroupId=alice(1000)
   Priority=5 Nice=0 Account=speech
   JobState=RUNNING Reason=None
   RunTime=00:01:00 TimeLimit=01:00:00
   SubmitTime=1900000000
   StartTime=1900000000 EndTime=1900003600
   Partition=gpu
   NodeList=n1
   NumNodes=1 NumCPUs=4 NumTasks=1
     Nodes=n1 CPU_IDs=0-3 Mem=8000 GRES=gpu:v100:1(IDX:0)
   MinCPUsNode=1
   TresPerNode=gres:gpu:1

`
)

var small = outputs{node: aNode, partition: aPartition, job: aJob}

// with replaces pairs of strings.
func with(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
