// porcupine MODEL FILE checks a history in backtick's format with Porcupine. It prints the processor
// time of the check alone, and exits with 1 if the history is not linearizable.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"log"
	"os"
	"syscall"

	"github.com/anishathalye/porcupine"
)

type line struct {
	Process      int
	Type, F, Key string
	Value        json.RawMessage
}

// An operation is both the input and the output of its events. Values are strings, with "" for null.
type operation struct {
	id                   int
	f, outcome, key      string
	value, old, observed string
}

func text(value json.RawMessage) string {
	if value[0] == '"' {
		return string(value[1 : len(value)-1])
	}
	if string(value) == "null" {
		return ""
	}
	return string(value)
}

func must(err error) {
	if err != nil {
		log.SetFlags(0)
		log.Print(err)
		os.Exit(2)
	}
}

func begin(id int, event line) *operation {
	op := &operation{id: id, f: event.F, outcome: "info", key: event.Key, value: text(event.Value)}
	if op.f == "cas" {
		var pair [2]json.RawMessage
		must(json.Unmarshal(event.Value, &pair))
		op.old, op.value = text(pair[0]), text(pair[1])
	}
	return op
}

// An operation whose outcome is unknown returns after all others.
func read(path string) (events []porcupine.Event) {
	file, err := os.Open(path)
	must(err)
	var all []*operation
	open := map[int]*operation{}
	for lines := bufio.NewScanner(file); lines.Scan(); {
		var event line
		must(json.Unmarshal(lines.Bytes(), &event))
		if op := open[event.Process]; event.Type == "invoke" {
			op = begin(len(all), event)
			all, open[event.Process] = append(all, op), op
			events = append(events, porcupine.Event{Kind: porcupine.CallEvent, Value: op, Id: op.id})
		} else if event.Type != "info" {
			op.outcome, op.observed = event.Type, text(event.Value)
			events = append(events, porcupine.Event{Kind: porcupine.ReturnEvent, Value: op, Id: op.id})
		}
	}
	for _, op := range all {
		if op.outcome == "info" {
			events = append(events, porcupine.Event{Kind: porcupine.ReturnEvent, Value: op, Id: op.id})
		}
	}
	return events
}

// As in Porcupine's own tests, a cas that failed must have found another value. Jepsen and backtick
// take it only as not having happened.
func step(state, input, _ interface{}) (bool, interface{}) {
	value, op := state.(string), input.(*operation)
	switch {
	case op.f == "cas" && value == op.old:
		return op.outcome != "fail", op.value
	case op.f == "cas":
		return op.outcome != "ok", state
	case op.f == "read":
		return op.outcome != "ok" || op.observed == value, state
	case op.outcome == "fail":
		return true, state
	case op.f == "append":
		return true, value + op.value
	}
	return true, op.value
}

func byKey(events []porcupine.Event) (parts [][]porcupine.Event) {
	places := map[string]int{}
	for _, event := range events {
		key := event.Value.(*operation).key
		if _, isKnown := places[key]; !isKnown {
			places[key], parts = len(parts), append(parts, nil)
		}
		parts[places[key]] = append(parts[places[key]], event)
	}
	return parts
}

func processorSeconds() float64 {
	var used syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return float64(used.Utime.Nano()+used.Stime.Nano()) / 1e9
}

func main() {
	seed := maphash.MakeSeed()
	model := porcupine.Model{
		Init: func() interface{} { return "" },
		Step: step,
		Hash: func(state interface{}) uint64 { return maphash.String(seed, state.(string)) },
	}
	if os.Args[1] == "kv" {
		model.PartitionEvent = byKey
	}
	events := read(os.Args[2])
	began := processorSeconds()
	isLinearizable := porcupine.CheckEvents(model, events)
	fmt.Printf("{\"seconds\": %.6f}\n", processorSeconds()-began)
	if !isLinearizable {
		os.Exit(1)
	}
}
