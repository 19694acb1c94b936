// Package story holds the golden files of everything that the bot says in chat.
// Each file in testdata is a script of chat lines, clock steps and changes to
// the hosts, played against the real bot, engine, rules and store. Its indented
// lines are what people receive, and `go test ./test/story -update` rewrites them.
//
//	# a comment
//	config KEY: VALUE          set a top-level key; once started, it is a reload
//	run HOST:0,1 LOGIN CMD…    start a process; options: pid= mem= util= cpu= job= in=
//	load PID util=0 cpu=0      change what it does
//	kill PID                   end it
//	break HOST[:GPU], mend …   make a host stop answering, or lose a card
//	card HOST:GPU used=MIB     leave memory in use that no process explains
//	wait 2h                    let the clock run
//	rewind 2h                  set the clock back
//	restart                    kill -9, and start again
//	NAME: /gpus …              type a command in the channel
//	NAME says …                type it in a DM
//	NAME presses LABEL         press the newest button that starts so; "sent to NAME" borrows one
//	NAME proves LOGIN          leave the newest `iam` code on a host, as LOGIN
//	NAME queues HOST           begin a `gpubot run --server`; it then "starts", and "exits CODE"
//	file                       keep the state in a file, for upgrade
//	upgrade FILE               restart from a state file in testdata, which is written once and never again
//	offline NAME, online NAME  fail sends to someone, or stop doing so
//	block NAME, unblock NAME   refuse sends to someone for good, or stop doing so
//	NAME calls                 use the newest token
//	deactivate NAME            close someone's chat account
//	disk full, disk ok         fail every write to the state file, or stop doing so
//	lose history               fail every use of the history
//	bug                        make the line's commands panic
//	NAME forges                press a button that the bot never made
//	NAME floods, NAME pastes N send commands too fast, or one of N characters
//	polled HOST                take in one poll, and look nobody up yet
//	terminal                   serve no page, as `gpubot chat` doesn't
//	sbatch LOGIN PARTITION N   submit a job for N GPUs to the cluster; scancel ID ends it
//	vm NAME POWER              set the power state of an Azure VM, or "deleted"; option: size=
//
// Stories start on a Monday at 10:00 UTC. Everyone's login is their chat name.
// Ada is the admin, Tomo is in Tokyo, Gus is a guest, Zed's chat account has an
// address from elsewhere, and Mel and Nox have no chat account.
package story
