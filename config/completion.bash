# Completes the flags of barempi, mpirun and mpiexec, as their own --help lists them.
_barempi() {
    local word=$2 before=$3 choices= command=("$1")
    if [[ ${1##*/} = barempi ]] && ((COMP_CWORD > 1)); then
        command+=("${COMP_WORDS[1]}")
    elif [[ ${1##*/} = barempi ]]; then
        choices=$("$1" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')
    fi
    case $before:$word in
    --board:*) choices="pc arm64 rpi3 rpi4" ;;
    --accel:*) choices="kvm tcg" ;;
    *:-*) choices=$("${command[@]}" --help 2>/dev/null | grep -o '^  -[^ ]*' | tr , ' ') ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _barempi barempi mpirun.barempi mpiexec.barempi
