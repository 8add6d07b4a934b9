#compdef backtick
# The program supplies the words, and zsh the names of files.

local -a before lines
before=("${(@Q)words[2,CURRENT-1]}")
if [[ $PREFIX == --*=* ]]; then
    before+=("${PREFIX%%=*}")
    compset -P 1 '*='
fi
lines=("${(@f)$(${~${(Q)words[1]}} --complete "${before[@]}" "$PREFIX" 2>/dev/null)}")
if (( $#lines > 1 )); then
    shift lines
    _describe backtick lines
elif [[ $lines[1] == files ]]; then
    _files
elif [[ $lines[1] == commands ]]; then
    _command_names -e
else
    return 1
fi
