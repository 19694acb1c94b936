package slurm

import (
	"testing"

	"gpubot/collectors/batch"
)

// Slurm 26.05 writes a dash for the shares of a device that a job holds whole.
func TestADeviceThatIsHeldWholeIsNotCountedAgainAsShared(t *testing.T) {
	for used, want := range map[string]string{
		"gpu:a40:2(IDX:0-1),shard:a40:0(-/4,-/4,0/4,0/4)":     "n1: hidden hidden free free",
		"gpu:a40:1(IDX:0),shard:a40:3(-/4,1/4,2/4,0/4)":       "n1: hidden hidden hidden free",
		"gpu:a40:1(IDX:3),mps:a40:0(0/100,0/100,0/100,-/100)": "n1: hidden free free free",
		"gpu:a40:0(IDX:N/A),shard:a40:0(0/4,0/4,0/4,0/4)":     "n1: free free free free",
		"gpu:(null):1(IDX:0),shard:(null):4(-/4,4/4,0/4,0/4)": "n1: hidden hidden free free",
		"gpu:a40:0(IDX:N/A),shard:a40:1(?/4,0/4,0/4,0/4)":     "n1: hidden free free free",
	} {
		node := with(aNode, "Gres=gpu:v100:2", "Gres=gpu:a40:4,shard:a40:16", "gpu:v100:1(IDX:0)", used)
		outputs{node: node, partition: aPartition}.look(t, batch.Options{}).Expect(t, want)
	}
}
