// A stranger's page: it joins the server that its URL names, and shows the woodpile of the campfire mod.

import { connect } from "statecast-web";

connect(new URLSearchParams(location.search).get("address") ?? "").then((client) => {
  requestAnimationFrame(function frame() {
    client.update();
    for (const [, logs] of client.world.query("net_smallbyte:woodpile.logs")) document.title = `${logs.value} logs`;
    requestAnimationFrame(frame);
  });
});
