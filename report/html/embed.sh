#!/bin/sh
# Usage: embed.sh FILE...
# Prints C source that holds the page's style sheets and modules, as elements for its <head>.
# A module web/a/b.js is imported as "evtap/a/b.js".
set -eu

elements() {
	echo '<meta name="viewport" content="width=device-width, initial-scale=1">'
	echo "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';" \
		"script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:\">"
	echo '<link rel="icon" href="data:,">'
	echo '<style>'
	for file; do
		case $file in *.css) cat "$file" ;; esac
	done
	echo '</style>'
	separator='<script type="importmap">{"imports": {'
	for file; do
		case $file in *.js)
			name=evtap/${file##*/web/}
			printf '%s\n"%s": "data:text/javascript;charset=utf-8;base64,%s"' "$separator" "$name" \
				"$({ cat "$file" && echo "//# sourceURL=$name"; } | base64 -w 0)"
			separator=,
			;;
		esac
	done
	echo '}}</script>'
	echo '<script type="module">import "evtap/main.js";</script>'
}

echo 'const char page_assets[] ='
elements "$@" | sed 's/[\\"]/\\&/g; s/.*/"&\\n"/'
echo ';'
