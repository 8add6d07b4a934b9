# Completion for bash. The program supplies the words, and bash the names of files.
_backtick() {
    local before=() word lines
    # bash makes a word of the = in --flag=value.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || before+=("$word")
    done
    mapfile -t lines < <("${1/#\~\//$HOME/}" --complete "${before[@]}" "$2" 2>/dev/null)
    COMPREPLY=()
    if [[ ${lines[0]-} == files ]]; then
        compopt -o default 2>/dev/null
    elif [[ ${lines[0]-} == commands ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    fi
    for word in "${lines[@]:1}"; do
        COMPREPLY+=("${word%%:*}")
    done
}
complete -F _backtick backtick
