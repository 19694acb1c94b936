# What `gpubot run --anywhere` runs on the host, once it has the lock. script.go defines say, and
# removes comment lines. This shell stays, to keep the lock from a command that closes its
# descriptors, and to report an exit code that can't be taken for ssh's own.
unset PERL_BADLANG
gpubot_stopped=
trap 'gpubot_stopped=1' HUP INT QUIT TERM
(
	[ -t 0 ] && gpubot_modes=$(stty -g) && stty raw -echo
	read -r gpubot_pid _ _ _ gpubot_group _ </proc/self/stat
	say ready "$gpubot_pid" "$gpubot_group"
	# The command comes only now, so a client that hasn't sent it knows that it hasn't run.
	IFS= read -r gpubot_line || exit
	[ -t 0 ] && stty "$gpubot_modes"
	say started
	eval "$(printf "$gpubot_line")"
)
gpubot_code=$?
trap '' PIPE TERM
say ended "$gpubot_code"
# A script's background jobs ignore Ctrl-C, and would be left on the GPU.
if [ "$gpubot_stopped" ]; then
	kill -TERM 0
	sleep 1
	kill -KILL 0
fi
exit "$gpubot_code"
