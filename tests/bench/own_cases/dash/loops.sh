for word in one two three four; do
    [ $word = two ] && continue
    [ $word = four ] && break
    echo $word
done
text=
until [ "$text" = xxx ]; do text=x$text; done
echo $text
