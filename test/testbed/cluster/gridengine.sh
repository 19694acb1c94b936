share=/usr/share/gridengine lib=/usr/lib/gridengine
# Each host has a network namespace, on a bridge with no uplink.
ip link add br0 type bridge
ip addr add 192.0.2.10/24 dev br0
ip link set br0 up
printf '%s\n' '127.0.0.1 localhost' '192.0.2.10 login' 192.0.2.{1' gpu01',2' gpu02',3' gpu03'} >etc/hosts

# As at most sites, only a login shell finds the cluster.
echo "export SGE_ROOT=$dir/root SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445" >/etc/profile.d/sge.sh
. /etc/profile.d/sge.sh
export SGE_ND=1
mkdir -p /run/gridengine tmp spool/{db,qmaster,execd} root/default/common
ln -s /var/lib/gridengine/{bin,lib,util,utilbin} root/
echo login >root/default/common/act_qmaster

# with KEY VALUE... replaces values in the settings on standard input.
with() {
	local edits=
	while (($#)); do edits+="s|^$1 .*|$1 $2|;" && shift 2; done
	sed "$edits"
}
with admin_user none spooling_params "$dir/spool/db" qmaster_spool_dir "$dir/spool/qmaster" ignore_fqdn true \
	<$share/default-bootstrap >root/default/common/bootstrap
# qrsh reaches its job through OpenSSH: the built-in way fails with a terminal.
client="/usr/bin/ssh -F $dir/etc/ssh_config" server="/usr/sbin/sshd -i -f $dir/etc/sshd_config"
ssh-keygen -q -t ed25519 -N '' -f etc/key
for user in alice bob; do install -m 600 -o $user etc/key home/$user/key; done
printf '%s\n' 'IdentityFile ~/key' 'StrictHostKeyChecking no' 'UserKnownHostsFile /dev/null' 'LogLevel ERROR' >etc/ssh_config
# The hosts share their processes, so ending a job by its group id would end others.
with execd_params ENABLE_ADDGRP_KILL=false execd_spool_dir "$dir/spool/execd" mailer /bin/true \
	load_report_time 00:00:02 rlogin_command "$client" rlogin_daemon "$server" rsh_command "$client" rsh_daemon "$server" \
	<$share/default-configuration >etc/configuration

$lib/spoolinit berkeleydb libspoolb "$dir/spool/db" init
$lib/spooldefaults configuration etc/configuration
$lib/spooldefaults complexes $share/util/resources/centry
$lib/spooldefaults usersets $share/util/resources/usersets
$lib/spooldefaults managers root
$lib/sge_qmaster &>log/qmaster.log &
wait_for qconf -sh

load() { cat >etc/object && qconf "$1" etc/object; }
qconf -as login,gpu01,gpu02,gpu03
{ qconf -sc && echo "gpu gpu INT <= YES YES 0 0"; } | load -Mc
qconf -ssconf | with schedule_interval 0:0:1 flush_submit_sec 1 flush_finish_sec 1 job_load_adjustments NONE | load -Msconf
printf '%s\n' 'pe_name smp' 'slots 999' 'user_lists NONE' 'xuser_lists NONE' 'start_proc_args NONE' \
	'stop_proc_args NONE' 'allocation_rule $pe_slots' 'control_slaves FALSE' 'job_is_first_task TRUE' \
	'urgency_slots min' 'accounting_summary FALSE' 'qsort_args NONE' | load -Ap
printf '%s\n' 'name speech' 'oticket 0' 'fshare 0' 'acl NONE' 'xacl NONE' | load -Aprj
for i in 1 2 3; do
	host=gpu0$i
	printf '%s\n' "hostname $host" 'load_scaling NONE' "complex_values gpu=$((i == 3 ? 4 : 2))" 'user_lists NONE' \
		'xuser_lists NONE' 'projects NONE' 'xprojects NONE' 'usage_scaling NONE' 'report_variables NONE' | load -Ae
	ip netns add $host
	ip link add v$i type veth peer name eth0 netns $host
	ip link set v$i master br0 up
	ip -n $host addr add 192.0.2.$i/24 dev eth0
	ip -n $host link set eth0 up
	ip -n $host link set lo up
	nsenter --net=/run/netns/$host unshare --uts sh -c "hostname $host; exec $lib/sge_execd" &>log/$host.log &
done
for queue in "gpu:gpu01 gpu02 gpu03" "all.q:gpu01"; do
	qconf -sq | with qname "${queue%:*}" hostlist "${queue#*:}" slots 8 pe_list smp load_thresholds NONE \
		shell /bin/sh tmpdir "$dir/tmp" | load -Aq
done
all_up() { [[ $(qstat -f -q gpu | awk '/^gpu@/ && NF == 5 && $4 != "-NA-"' | wc -l) == 3 ]]; }
wait_for all_up
serve
