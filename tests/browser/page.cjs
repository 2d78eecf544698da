// Uses the flame graph page as a person would, and reports what it showed.
require("./launch.cjs").withPage(async (page, [plain, hostile]) => {
  const seen = {trouble: []};
  page.on("pageerror", error => seen.trouble.push(String(error)));
  page.on("dialog", dialog => seen.trouble.push("dialog") && dialog.dismiss());
  page.on("request", request => request.url().startsWith("file:") || seen.trouble.push(request.url()));
  const footer = async () => `${await page.textContent("#name")} | ${await page.textContent("#numbers")}`;
  const rows = () => page.$$eval("#functions tr", all => all.map(row => [...row.cells].map(cell => cell.textContent)));
  const at = async (share, depth) =>
    ({position: {x: share * (await page.locator("#graph").boundingBox()).width, y: 18 * depth + 9}});

  await page.goto(`file://${plain}`);
  seen.rows = await rows();
  await page.hover("#graph", await at(0.1, 3));
  seen.left = await footer();
  await page.click("#graph", await at(0.95, 3));
  await page.hover("#graph", await at(0.1, 3));
  seen.leftZoomed = await footer();
  await page.click("#reset");
  await page.keyboard.press("/");
  await page.keyboard.type("t(en|hirty)");
  seen.matched = await page.textContent("#matched");
  await page.keyboard.press("Escape");
  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
  seen.byKeys = await footer();

  await page.goto(`file://${hostile}`);
  seen.hostileRows = await rows();
  seen.scripts = await page.locator("script").count();
  return seen;
});
