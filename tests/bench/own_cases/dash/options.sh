set -- -v -o out rest
while getopts vo: option; do echo "$option ${OPTARG-}"; done
alias say='echo said'
eval 'say it'
type cd say
