// Cameras generates camera frames, and serves the functions that cameras.hark calls on them.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	frames := flag.Int("frames", 300, "how many frames to generate")
	seed := flag.Uint64("seed", 1, "the seed of the generated frames")
	function := flag.String("serve", "", "answer calls of this function instead: people, congestion, accident, police_cars or boats")
	flag.Parse()

	var err error
	if *function == "" {
		err = generate(*seed, *frames)
	} else {
		err = serve(*function)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// generate prints one event a line. What a frame shows is only in its pixels.
func generate(seed uint64, frames int) error {
	events := json.NewEncoder(os.Stdout)
	for _, s := range scenes(seed, frames) {
		frame, err := s.draw()
		if err != nil {
			return err
		}
		err = events.Encode(struct {
			camera
			Frame []byte `json:"frame"` // JSON has it in base64.
		}{s.camera, frame})
		if err != nil {
			return err
		}
	}
	return nil
}

// serve answers each request line with one reply line, until hark closes the input.
func serve(name string) error {
	function := functions[name]
	if function == nil {
		return fmt.Errorf("there is no function %q", name)
	}
	requests := bufio.NewScanner(os.Stdin)
	requests.Buffer(nil, 8<<20)           // The default of 64 KiB is too little for a photograph.
	replies := json.NewEncoder(os.Stdout) // It has no buffer, so there is nothing to flush.
	for requests.Scan() {
		if err := replies.Encode(answer(function, requests.Bytes())); err != nil {
			return err
		}
	}
	return requests.Err()
}

func answer(function func(sighting) any, line []byte) map[string]any {
	var request struct{ Args [1][]byte }
	if err := json.Unmarshal(line, &request); err != nil {
		return map[string]any{"error": err.Error()}
	}
	seen, err := look(request.Args[0])
	if err != nil {
		return map[string]any{"error": err.Error()}
	}
	return map[string]any{"result": function(seen)}
}
