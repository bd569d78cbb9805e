# Paste into https://api.slack.com/apps > Create New App > From a manifest.
display_information:
  name: OpsLens
  description: Answers on-call questions with read-only tools, and shows its evidence.
features:
  bot_user:
    display_name: opslens
    always_online: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - chat:write
      # To read a thread back when the response to a post was lost.
      - channels:history
      - groups:history
settings:
  event_subscriptions:
    bot_events:
      - app_mention
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
