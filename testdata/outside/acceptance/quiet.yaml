name: Nothing is sent unasked
steps:
  - no_mail: {for: 1ms}
