// Opens each file in speedscope's own page, and returns what speedscope exports of it.
const {readFileSync} = require("fs");
require("./launch.cjs").withPage(async (page, files, modules) => {
  const exported = [];
  for (const file of files) {
    await page.goto(`file://${modules}/speedscope/dist/release/index.html`);
    await page.setInputFiles("input[type=file]", file);
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export").click()]);
    exported.push(JSON.parse(readFileSync(await download.path(), "utf8")));
  }
  return exported;
});
