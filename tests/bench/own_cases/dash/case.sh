for word in apple B2 '*' ''; do
    case $word in
    a*e) echo fruit ;;
    [[:upper:]][0-9]) echo code ;;
    \*) echo star ;;
    *) echo other ;;
    esac
done
