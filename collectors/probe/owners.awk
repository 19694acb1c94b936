# Reads lines of "PID/FILE:TEXT" from /proc: every process's stat, the local
# accounts, and then the files of the GPU processes and their ancestors. It prints "PID KEY VALUE" for
# process.go, and the owners' accounts. Its last line names those still to look up.
function account(key) {
	if (key !~ /^[A-Za-z0-9_][A-Za-z0-9_.@-]*$/ || key == "4294967295" || asked[key]++ || count++ >= 500) return
	if (key in known) passwd = passwd known[key] "\n"
	else accounts = accounts " " key
}
{
	colon = index($0, ":")
	split(substr($0, 1, colon - 1), path, "/")
	pid = path[1]
	file = path[2] == "etc" ? path[3] : path[2]
	$0 = substr($0, colon + 1)
}
# A name may hold brackets and newlines: the figures follow the last line's last bracket.
file == "stat" {
	if (/\((slurm|sge_)/) print 0, "batch"
	sub(/.*\) /, "")
	if (pid in uid) {
		if ($1 ~ /^[TZ]$/) print pid, "state", $1
		flags[pid] = $7
		start[pid] = $20
		fresh[pid] = $12 + $13 + $14 + $15
		next
	}
	parent[pid] = $2
	ticks[pid] = $12 + $13 + $14 + $15
	born[pid] = $20
	if ($4 == pid && $5) leads[pid] = "terminal"
	next
}
file == "." && path[3] == "status" && $1 == "Uid:" { elder[pid]; print pid, "uid", $2 }
file == "." && path[3] == "cmdline" && !named[pid]++ { print pid, "cmdline", substr($0, 1, 512) }
file == "passwd" && /^[^-+#]/ && split($0, row, ":") == 7 {
	if (row[1] !~ /^[0-9]+$/ && !(row[1] in known)) known[row[1]] = $0
	if (!(row[3] in known)) known[row[3]] = $0
}
file == "status" && $1 == "Uid:" { uid[pid] = $2; print pid, "uid", $2; account($2) }
file == "loginuid" { print pid, file, $1; account($1) }
file == "cgroup" && /docker|libpod|kubepods|slurm|user-/ {
	print pid, file, $0
	if (/docker|libpod|kubepods/) contained[pid] = 1
	if (match($0, /\/(user-|uid_)[0-9]+/)) {
		key = substr($0, RSTART, RLENGTH)
		gsub(/[^0-9]/, "", key)
		account(key)
	}
}
file == "cmdline" {
	if (!named[pid]++) print pid, file, substr($0, 1, 2048)
	if (index($0, "</process_name>")) print pid, "forges"
}
# A mount's root is relative to its file system: /home/ada/x, or /ada/x where /home is one.
file == "mountinfo" && (pid in contained) {
	from = $(NF - 1) ~ /:\// ? $(NF - 1) $4 : $4
	sub(/^[^\/]*/, "", from)
	if (from ~ /^\/($|(var|usr|etc|run|dev|lib|lib64|bin|proc|sys|tmp|docker|null)(\/|$))/ && from !~ /\/home\// || / - (proc|sysfs|tmpfs|devtmpfs|devpts|cgroup2?) / || mounts[pid]++ >= 16) next
	print pid, "mount", from
	depth = split(from, part, "/")
	for (i = 2; i <= depth && i <= 5; i++) account(part[i])
}
file == "subuid" && split($0, range, ":") == 3 {
	for (pid in uid) if (uid[pid] + 0 >= range[2] + 0 && uid[pid] + 0 < range[2] + range[3]) {
		print pid, file, range[1]
		account(range[1])
	}
}
file == "login.defs" && $1 == "UID_MIN" { print 0, "uid_min", $2 }
END {
	# CPU times are from the first reading, or a child that ended since would count twice.
	for (pid in start) if (born[pid] != start[pid]) {
		ticks[pid] = fresh[pid]
		delete parent[pid]
	}
	for (pid in ticks) {
		depth = 0
		for (up = pid; (up in ticks) && depth++ < 100; up = parent[up]) if (up in uid || up in elder) total[up] += ticks[pid]
	}
	for (pid in start) printf "%s stat %s %.0f %s\n", pid, start[pid], total[pid], flags[pid]
	for (pid in elder) printf "%s ticks %.0f\n", pid, total[pid]
	for (pid in parent) if (pid in uid || pid in elder) print pid, "parent", parent[pid], leads[pid]
	# These sockets are the locks of `gpubot run`.
	while ((getline <sockets) > 0) if (sub(/^@gpubot\/gpu\//, "", $8) && locks++ < 1000) print 0, "lock", $8
	print ENVIRON["marker"] " passwd\n" passwd ENVIRON["marker"] " accounts" accounts
}
