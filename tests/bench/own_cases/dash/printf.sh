printf '%5s|%-5s|%03d|%x|%c|%b|%.2f\n' a b 7 255 xyz 'tab\there' 2.5
