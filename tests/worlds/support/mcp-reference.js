// Runs the MCP reference server over HTTP. It has no option for its address, so this pins it to loopback.

import net from "node:net";

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, listening) {
  this.once("listening", () => process.send(this.address().port));
  return listen.call(this, Number(port), "127.0.0.1", listening);
};
await import(`@modelcontextprotocol/server-everything/dist/transports/${process.argv[2]}.js`);
