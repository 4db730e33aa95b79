# An application that sends to sentproof. Tests on this machine attach with server: http://127.0.0.1:8025.
services:
  mail:
    image: sentproof:0.1.0 # from "docker load"; see docs/install.md
    pull_policy: never
    environment:
      SENTPROOF_DATA: /data
      SENTPROOF_MAX_AGE: 7d
      # Only this project's containers and this machine reach it. Anywhere else, set SENTPROOF_HTTP_AUTH instead.
      SENTPROOF_ALLOW_UNAUTHENTICATED: "true"
      SENTPROOF_ALLOW_HOST: mail
    ports:
      - 127.0.0.1:1025:1025
      - 127.0.0.1:8025:8025
    volumes:
      - mail:/data

  app:
    build: . # yours
    environment:
      SMTP_ADDR: mail:1025
    depends_on:
      - mail

volumes:
  mail:
