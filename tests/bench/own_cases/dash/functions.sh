greet() {
    local name=$1
    shift
    echo "hello $name, and $# more: $*"
    return 3
}
greet ada b c
echo $?
