name: Django's reset link works once
vars:
  base: http://127.0.0.1:${port}
app:
  run: [./start.sh]
  env: {SMTP_PORT: "${smtp.port}", HTTP_PORT: "${port}", STATE: "${tmp}"}
  ready: ${base}/whoami
steps:
  - http: ${base}/_state?user=ana&email=${address.ana}
  - http: ${base}/auth/password_reset/
  - submit:
      fields: {email: "${address.ana}"}
  - mail: {to: "${address.ana}", subject: Password reset}
  - click: {sees: New password}
  - submit:
      fields: {new_password1: a-new-one-7, new_password2: a-new-one-7}
      sees: Your password has been set
  - name: the link is spent
    click: {fresh: true, sees: link was invalid}
  - http: ${base}/auth/login/?next=/whoami
  - name: the new password works
    submit:
      fields: {username: ana, password: a-new-one-7}
      lands_on: /whoami
      sees: ana
