// Arguments of every script here: the node_modules folder, Chromium's path, then its own.
const [modules, executablePath, ...files] = process.argv.slice(2);
const {chromium} = require(`${modules}/playwright-core`);

// Prints what `work` returns, as JSON. Pages get no network.
exports.withPage = async work => {
  const browser = await chromium.launch({executablePath, args: ["--disable-gpu", "--disable-quic"]});
  try {
    const page = await browser.newPage({viewport: {width: 1280, height: 720}, offline: true});
    console.log(JSON.stringify(await work(page, files, modules)));
  } finally {
    await browser.close();
  }
};
