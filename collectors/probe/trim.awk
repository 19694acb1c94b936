# Shrinks `nvidia-smi -q -x`. It drops only a line that is one whole tag or
# element that xml.go doesn't read, and judges each line alone, so nothing in a
# process's name can make it drop anything else. On standard error it says
# what else to ask nvidia-smi, and which PIDs to look up.
BEGIN {
	FS = "[<>]"
	split("nvidia_smi_log driver_version kmd_version cuda_version cuda_umd_version attached_gpus gpu " \
		"product_name product_architecture display_active current_mig mig_device index gpu_instance_id " \
		"compute_instance_id current_dm uuid reset_required drain_and_reset_recommended gpu_recovery_action " \
		"fb_memory_usage total used compute_mode gpu_util encoder_util decoder_util " \
		"processes process_info pid type process_name used_memory minor_number addressing_mode c2c_mode " \
		"memory_util gpu_temp power_readings gpu_power_readings enforced_power_limit current_power_limit " \
		"state status summary bandwidth incorrect_configuration partition_assigned", tags, " ")
	for (i in tags) keep[tags[i]] = keep["/" tags[i]] = 1
	# Health, readiness and power go by a part of the name, since each new driver adds elements.
	health = "ecc_|_ecc|volatile|aggregate|_bit|uncorrectable|exceeded|retire|remapped|pending|repair|" \
		"reset|recovery|fabric|health|licens|virtualization|conf_compute|cc_|ready|power_draw"
}
(bytes += length($0) + 1) > 16777216 { exit }
# Most lines are the same on every card.
$0 in dropped { next }
$0 in plain { if (++lines > 200000) exit; print plain[$0]; next }
/^[ \t]*<\/?[a-zA-Z0-9_]+>([^<>]*<\/[a-zA-Z0-9_]+>)?$/ {
	if (!($2 in keep) && $2 !~ health && $4 != "/process_name" && $3 !~ /lost|reset|^Active/) {
		dropped[$0]
		next
	}
	# A kept line that tells this program nothing needs no splitting, and is only copied the next time.
	if ($0 !~ />gpu[ <]|<gpu>|attached_gpus|nvidia_smi_log|process_|current_mig|pid|Unable/) {
		if (++lines > 200000) exit
		print (plain[$0] = substr($0, index($0, "<")))
		next
	}
}
++lines > 200000 { exit }
{
	for (i = 2; i <= NF; i++) {
		if ($i ~ /^gpu( |$)/) cards++
		else if ($i == "attached_gpus" && attached == "") attached = $(i + 1)
		else if ($i == "/nvidia_smi_log") closed++
		else if ($i == "process_info") listing = 1
		else if ($i == "current_mig" && $(i + 1) == "Enabled") list = 1
		else if ($i == "pid" && listing) {
			listing = 0
			pid = $(i + 1)
			if (pid ~ /^[0-9]+$/ && length(pid) < 10 && !seen[pid]++ && count++ < 2000) pids = pids " " pid
		}
	}
	if (/Unable to determine/) list = 1
	sub(/^[ \t]+</, "<")
	if ($0 != "") print
}
END {
	need = list ? "list" : "nothing"
	if (closed != 1 || !cards || cards != attached + 0) need = "cards"
	print ENVIRON["marker"] " found " need pids >"/dev/stderr"
}
