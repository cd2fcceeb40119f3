# Shared by the scripts that try an installation. Each works in a new folder, which this removes.
root=$(realpath "$(dirname "$0")/..")
# shellcheck disable=SC2034 # for the scripts
user_source=$root/tests/programs/installed.c
scratch=$(mktemp -d)
set -E
trap 'jobs -pr | xargs -r kill; rm -rf "$scratch"' EXIT
trap 'echo "${0##*/}: failed: $BASH_COMMAND" >&2' ERR
cd "$scratch" || exit

eventually() {
	local deadline=$((SECONDS + 30))

	until "$@" 2>/dev/null; do
		((SECONDS < deadline)) || { "$@"; return; }
		sleep 0.05
	done
}

# Whether these totals have the spans of tests/programs/installed.*.
counted() {
	grep -E '^installed +123 ' "$@"
}

prints_count() {
	"$@" | counted -
}

has_picture() {
	grep -q '>installed<' ./*."$1".0.timed.svg
}

# Usage: watch_live PROGRAM...      The program must be traced, and keep the pid that it starts with.
# Reads its totals with the command in the array `evtap`, and asks it for a snapshot.
watch_live() {
	local pid

	mkfifo input
	exec 3<>input
	"$@" <input 3>&- &
	pid=$!
	# shellcheck disable=SC2154 # the script sets it
	eventually prints_count "${evtap[@]}" totals $pid
	kill -USR2 $pid
	eventually has_picture $pid
	exec 3>&-
	wait $pid
	rm input
}

# Usage: record_functions PATTERN      For the name of main() in the totals.
# Records ./user, which was built with -finstrument-functions, in user.eventlog.
record_functions() {
	"${evtap[@]}" run --record user.eventlog -- ./user </dev/null
	"${evtap[@]}" totals --all user.eventlog >recorded.txt
	counted recorded.txt
	grep -E "^$1 +[^ ]+ +1 " recorded.txt
}
