package fleet

// The values of Card.Fault that more than one package knows.
const (
	FaultBadMemory     = "has faulty memory that can't be repaired"
	FaultWornSRAM      = "has had too many errors in its on-chip memory"
	FaultMemoryPending = "needs a reset to set faulty memory aside"
	FaultUncorrected   = "has had an uncorrectable memory error, and needs a reset"
	FaultNoFabric      = "hasn't joined its NVLink fabric; check nvidia-fabricmanager"
	// FaultNoPermission is about gpubot's account. A scheduler's job may well get the card.
	FaultNoPermission = "this account has no permission to use it"
)
