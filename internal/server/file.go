package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/spelling"
)

// functionsKey is the one key that is no flag or variable.
const functionsKey = "functions"

func (c *Config) readFile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if c.Broker.ExecDir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return err
	}
	return c.parse(path, []byte(strings.TrimPrefix(string(data), "\ufeff")))
}

// parse reports every mistake, each with its line and column.
func (c *Config) parse(path string, data []byte) error {
	var values map[string]any
	if err := toml.Unmarshal(data, &values); err != nil {
		if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := mistake.Position()
			path = fmt.Sprintf("%s:%d:%d", path, line, column)
		}
		return fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	// Only this parser knows where a key stands.
	var parser unstable.Parser
	var mistakes []error
	for parser.Reset(data); parser.NextExpression(); {
		expression := parser.Expression()
		words := expression.Key()
		words.Next()
		key, at := string(words.Node().Data), parser.Shape(words.Node().Raw).Start
		if expression.Kind != unstable.KeyValue {
			mistakes = append(mistakes, fmt.Errorf("%s:%d:%d: the file has no tables; put every key at the top", path, at.Line, at.Column))
			break
		}
		if err := c.setKey(key, values[key], filepath.Dir(path)); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s:%d:%d: %w", path, at.Line, at.Column, err))
		}
	}
	return errors.Join(mistakes...)
}

func (c *Config) setKey(key string, value any, folder string) error {
	if key == functionsKey {
		return c.setFunctions(value)
	}
	settings := c.settings()
	at := slices.IndexFunc(settings, func(s Setting) bool { return s.Name == key })
	if at < 0 {
		return unknownKey(key)
	}
	var given string
	switch value := value.(type) {
	case string:
		given = value
	case int64:
		given = strconv.FormatInt(value, 10)
	default:
		return fmt.Errorf("%s takes text in quotes, or a whole number", key)
	}
	if given == "" {
		return nil
	}
	if settings[at].path && !filepath.IsAbs(given) {
		given = filepath.Join(folder, given)
	}
	if err := settings[at].set(given); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func unknownKey(key string) error {
	names := []string{functionsKey}
	for _, s := range Settings() {
		names = append(names, s.Name)
	}
	if nearest, found := spelling.Nearest(key, names); found {
		return fmt.Errorf("there is no setting %q; did you mean %s?", key, nearest)
	}
	return fmt.Errorf("there is no setting %q", key)
}

func (c *Config) setFunctions(value any) error {
	errShape := errors.New(`functions is a list of texts, such as ["crowd(image) = exec('./crowd')"]`)
	list, ok := value.([]any)
	if !ok {
		return errShape
	}
	for i, item := range list {
		declaration, ok := item.(string)
		if !ok {
			return errShape
		}
		if _, err := lang.ParseFunction(declaration); err != nil {
			return fmt.Errorf("function %d: %w", i+1, err)
		}
		c.Broker.Functions = append(c.Broker.Functions, declaration)
	}
	return nil
}
