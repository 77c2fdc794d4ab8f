// Package guide is a test that runs the pages of docs/guides, so that they cannot drift from the product.
//
// A page's sh blocks run in order in one bash with set -e, in an empty folder, with hark on PATH and nothing
// on standard input. What a block prints, on standard output and error, must be the text or json block that
// follows it before the next sh block. Without one it must print nothing. In such a block, … stands for any
// part of a line, and a line that is only … for any number of lines. Other blocks, such as sql, are only shown.
//
// Send a background job's output to a file: hark serve 2>hark.log &. All jobs are killed at the end, and the
// last lines of each *.log are shown after a failure.
//
// Comments of one line, which readers do not see, tell the test the rest:
//
//	<!-- test needs: jq mosquitto -->    programs. Without one the page is skipped, or fails if HARK_TEST_ALL is set
//	<!-- test ports: 1025 1883 -->       each becomes a free port, all over the page
//	<!-- test small: 1000000 20000 -->   the first word becomes the second all over the page, unless -full is given
//	<!-- test until: grep -q ok a.log --> at this place, wait for the command to succeed
//	<!-- test repeat -->                 run the next sh block again until it prints what the page says
//	<!-- test skip -->                   do not run the next sh block, such as one that installs a program
//
// Port 7070 is always swapped, and HARK_LISTEN and HARK_SERVER name the free one. Swaps are of whole words,
// in commands and in output.
//
//	go test ./internal/guide -run Guides/property-site -v   # One page, with what it prints.
//	go test ./internal/guide -timeout 2h -full              # At the sizes that the pages name.
//	HARK_TEST_BINARY=~/go/bin/hark go test ./internal/guide # With that hark, instead of building one.
package guide
