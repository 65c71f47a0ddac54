/** @import { ICredentialType, INodeProperties, Icon } from 'n8n-workflow' */

/** @implements {ICredentialType} */
class HookgateApi {
  name = "hookgateApi";
  displayName = "Hookgate API";
  documentationUrl = "https://docs.n8n.io/integrations/community-nodes/";
  /** @type {Icon} */
  icon = { light: "file:../icons/hookgate.svg", dark: "file:../icons/hookgate.dark.svg" };
  /** @type {INodeProperties[]} */
  properties = [
    {
      displayName: "Hookgate URL",
      name: "url",
      type: "string",
      default: "http://127.0.0.1:8787",
      required: true,
      description: "Where this n8n reaches the daemon, without /mcp",
    },
    {
      displayName: "Signing Secret",
      name: "signingSecret",
      type: "string",
      typeOptions: { password: true },
      default: "",
      required: true,
      description: "The signing_secret of this n8n's upstream in the catalog",
    },
  ];
}

module.exports = { HookgateApi };
