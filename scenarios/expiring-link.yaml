# yaml-language-server: $schema=scenario.schema.json
name: A payment link expires after two days
vars:
  base: http://127.0.0.1:${port}
  bugs: ""
strict: true
idle: {http: "${base}/queue", path: pending}
clock:
  http: {url: "${base}/clock", json: {offset: "${clock.offset}"}}
app:
  run: ["${sentproof}", notifier]
  env:
    SMTP_PORT: ${smtp.port}
    HTTP_PORT: ${port}
    STATE_DIR: ${tmp}
    BUGS: ${bugs}
  ready: ${base}/healthz
steps:
  - http:
      url: ${base}/webhook
      json: {type: payment.failed, order: 42, email: "${address.ana}"}
  - mail: {to: "${address.ana}"}
  - advance: 47h
  - name: AC-1 the link works on the second day
    click: {sees: Pay for order 42}
  - advance: 2h
  - name: AC-2 and no longer on the third
    click: {fresh: true, sees: This link has expired}
