name: A confirmed order gets no reminder, and an old link no longer works
strict: true
vars:
  base: http://127.0.0.1:${port}
  bug: ""
app:
  run: [python3, app.py]
  env: {SMTP_PORT: "${smtp.port}", HTTP_PORT: "${port}", STATE: "${tmp}", BUG: "${bug}"}
  ready: ${base}/queue
idle: {http: "${base}/queue", path: pending}
clock: faketime
steps:
  - http:
      url: ${base}/webhook
      json: {id: evt-1, order: 42, to: ["${address.ana}"], remind: true}
  - mail: {to: "${address.ana}", subject: receipt}
  - click: {sees: Is this your order}
  - submit: {sees: Confirmed}
  - http:
      url: ${base}/webhook
      json: {id: evt-2, order: 43, to: ["${address.bob}"], remind: true}
  - mail: {to: "${address.bob}", subject: receipt}
  - advance: 25h
  - mail: {to: "${address.bob}", subject: Please confirm order 43}
  - no_mail: {to: "${address.ana}"}
  - advance: 3d
  - restart: {signal: kill}
  - click: {sees: This link has expired}
