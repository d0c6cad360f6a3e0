echo first >note
echo second >>note
exec 3<note
read -r line <&3
exec 3<&-
cat - note <<END
read $line
END
rm note
