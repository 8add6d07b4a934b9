# The histories in Porcupine's module, checked by both. Every verdict must agree.

# Jepsen's log of etcd has: INFO jepsen.util - PROCESS :TYPE :F VALUE
convert_register() {
    sed -E 's/^INFO[^-]*- *([0-9]+)\s+:(\w+)\s+:(\w+)\s+(.*)/{"process":\1,"type":"\2","f":"\3","value":\4}/
        s/nil|:timed-out/null/; s/\[([0-9]+) /[\1,/' "$1"
}

# These are EDN, and read a key that was never written as "".
convert_kv() {
    sed -E 's/:(process|type|f|key|value) /"\1":/g; s/"::([a-z]+)/":"\1"/g
        s/"get"/"read"/; s/"put"/"write"/; s/":(nil|"")}/":null}/' "$1"
}

# The loop that is timed. It prints each history's exit code, and leaves the outputs in FILE.SIDE.
cat >check_each <<'END'
side=$1 model=$2
shift 2
for file; do
    case $side in
    backtick) backtick history "$file" --model "$model" --json ;;
    porcupine) porcupine "$model" "$file" ;;
    esac >"$file.$side"
    echo "$file $?"
done
END

# compare TITLE MODEL FILE...
compare() {
    title=$1 model=$2
    shift 2
    is_wanted "$title" || return 0
    mkdir -p "$model"
    rm -f "$model"/*
    for file; do
        "convert_$model" "$file" >"$model/${file##*/}.jsonl"
    done
    for _ in $(seq "$rounds"); do
        for side in backtick porcupine; do
            measure "$title" "$side" 0 sh check_each "$side" "$model" "$model"/*.jsonl
            mv output "$side.codes"
            note "$title" "$side" check_seconds "$(sed 's/.*"seconds": *\([-0-9.e]*\).*/\1/' "$model"/*."$side" |
                awk '{ sum += $1 } END { print sum }')"
        done
    done
    if ! diff backtick.codes porcupine.codes >&2 || grep -v ' [01]$' backtick.codes >&2; then
        say "$title: the verdicts above are not the same pass or fail"
        code=1
    fi
    note "$title" backtick histories $#
    note "$title" backtick failed "$(grep -c ' 1$' backtick.codes)"
    note "$title" backtick agreed "$(grep ' [01]$' backtick.codes | grep -cxFf porcupine.codes)"
}

if has_peer porcupine; then
    data=$(cd "$kept/peers/porcupine" && go list -m -f '{{.Dir}}' github.com/anishathalye/porcupine)/test_data
    compare 'etcd under Jepsen' register "$data"/jepsen/*.log
    compare 'Key-value, 1 and 10 clients' kv "$data"/kv/c01-* "$data"/kv/c10-*
    compare 'Key-value, 50 clients' kv "$data"/kv/c50-*
    table histories "Histories, beside $(cat porcupine.version)"
fi
