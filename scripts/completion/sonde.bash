# shellcheck shell=bash
# Completes sonde's commands and options. Anything else falls to the shell's own completion of file names.

_sonde() {
  local word=${COMP_WORDS[COMP_CWORD]} command=()
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
    return
  elif [ "$COMP_CWORD" -gt 1 ] && [ "${COMP_WORDS[1]}" != help ]; then
    [[ $word == -* ]] || return 0
    command=("${COMP_WORDS[1]}")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$("${COMP_WORDS[0]}" complete "${command[@]}" 2>/dev/null | cut -d: -f1)" -- "$word")
}
complete -o default -F _sonde sonde
