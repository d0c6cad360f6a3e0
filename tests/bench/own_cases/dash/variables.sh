path=/usr/local/lib/file.tar.gz
echo "${path##*/} ${path%%.*} ${#path} ${missing:-default} ${later:=set} $later"
readonly fixed=1
unset path
echo "${path+still there}" $fixed
