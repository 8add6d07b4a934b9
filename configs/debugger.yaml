# Keys and colours for `backtick debug`. Copy this to ~/.config/backtick/debugger.yaml, or name it
# with --settings. Whatever it leaves out keeps its standard value; docs/debugger.md lists the names.

# Emacs's moving keys, beside the standard ones.
keys:
  C-n: down
  C-p: up
  C-v: page-down
  C-g: cancel

# For a light background, where yellow and cyan are hard to read.
colours:
  name: blue
  key: bold blue
  focus: bold blue
  warning: bold magenta
  changed: bold underline
