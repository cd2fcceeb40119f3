# Bash completion for evtap. Commands, options and settings are read from its --help.
# shellcheck shell=bash

# Offers those of its input's lines that begin as $cur does. compgen -W would expand them.
_evtap_offer() {
	local line

	while IFS= read -r line; do
		if [[ $line == "$cur"* ]]; then COMPREPLY+=("$line"); fi
	done
}

# The pids and name:PROG of what can be watched. A name that would need quotes is left out.
_evtap_processes() {
	"$1" list 2>/dev/null | sed -En 'h; s/^ *([0-9]+) .*/\1/p; g
		s/^ *[0-9]+( +[^ ]+){3}  ([[:alnum:]._+-]+)  .*/name:\2/p'
}

_evtap_units() {
	systemctl list-units --type=service --state=running --plain --no-legend 2>/dev/null |
		sed -En 's/^([[:alnum:]._@-]+)\.service .*/unit:\1/p'
}

# Completes a value, given what the help calls it.
_evtap_value() {
	case $1 in
	DIR) _filedir -d ;;
	FILE) _filedir ;;
	PID) _pids ;;
	SIGNAL) _evtap_offer < <(compgen -A signal | sed -n 's/^SIG//p') ;;
	*'|'*) _evtap_offer <<<"${1//|/$'\n'}" ;;
	esac
}

_evtap() {
	local cur prev words cword split
	_init_completion -s -n : || return

	local evtap=${1/#\~\//$HOME/} command=${words[1]}
	if ((cword == 1)) || [[ $cword == 2 && $command == help ]]; then
		_evtap_offer < <("$evtap" --help 2>/dev/null |
			sed -En 's/^  ([a-z-]+)  .*/\1/p')
		if [[ $cur == -* ]]; then _evtap_offer <<<$'--help\n--version'; fi
		return
	fi

	# What each option's value is called: ' TIME', '[=TIME]' or '', and '=TIME' for a setting.
	local -A values
	local help line entry='^  ((-.),|   ) ([-a-z][-a-z0-9]*)(\[?=[^ ]+| [^ ]+)?'
	help=$("$evtap" help "$command" 2>/dev/null) || return
	while IFS= read -r line && [[ $line != Examples: ]]; do
		[[ $line =~ $entry ]] || continue
		values[${BASH_REMATCH[3]}]=${BASH_REMATCH[4]}
		if [[ ${BASH_REMATCH[2]} ]]; then values[${BASH_REMATCH[2]}]=${BASH_REMATCH[4]}; fi
	done <<<"$help"

	local usage=${help#*Usage: } at operands=0
	usage=${usage%%$'\n\n'*}
	for ((at = 2; at < cword; at++)); do
		if [[ ${words[at]} == -?* && ${words[at]} != -- ]]; then
			if [[ ${values[${words[at]}]-} == ' '* ]]; then ((++at)); fi
		elif [[ $usage == *CMD* ]]; then
			break
		else
			((++operands))
		fi
	done

	if [[ $usage == *CMD* ]] && { ((at < cword)) || [[ $at == "$cword" && ${words[at]} != -* ]]; }; then
		if [[ ${words[at]} == -- ]]; then ((++at)); fi
		# COMP_WORDS is also split at = and :, so the command may stand further on there.
		local before offset=0
		printf -v before %s "${words[@]:0:at}"
		while [[ $before && $offset -lt $COMP_CWORD ]]; do before=${before#"${COMP_WORDS[offset++]}"}; done
		_command_offset $offset
		return
	elif $split || ((at > cword)); then
		_evtap_value "$(tr -d '[]= ' <<<"${values[$prev]-}")"
	elif [[ $cur == -* ]]; then
		_evtap_offer < <(printf '%s\n' "${!values[@]}" | grep '^--')
	elif [[ $usage == *NAME=VALUE* && $operands != 0 && $cur == ?*=* ]]; then
		line=${values[${cur%%=*}]-} cur=${cur#*=}
		_evtap_value "${line#=}"
	elif [[ $usage == *NAME=VALUE* && $operands != 0 ]]; then
		_evtap_offer < <(printf '%s=\n' "${!values[@]}" | grep -v '^-'; printf '%s\n' pause resume)
		if [[ ${COMPREPLY-} == *= ]]; then compopt -o nospace; fi
	elif [[ $usage =~ TARGET|OLD ]]; then
		if [[ $usage != *NAME=VALUE* ]]; then _filedir; fi
		if [[ $usage == *TARGET* || $cur ]]; then _evtap_offer < <(_evtap_processes "$evtap"); fi
		if [[ $cur == unit:* ]]; then _evtap_offer < <(_evtap_units); fi
	fi
	__ltrim_colon_completions "$cur"
}

complete -F _evtap evtap
