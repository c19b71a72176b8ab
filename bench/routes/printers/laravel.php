<?php
// `php laravel.php`, in an application's folder: prints the routes that Laravel makes when its RouteServiceProvider boots,
// and those of `withRouting` in `bootstrap/app.php`. Each condition that a routes file asks about holds.
error_reporting(E_ERROR);
require 'Illuminate/autoload.php';
require __DIR__ . '/autoload.php';
autoload(fn ($class) => preg_match('/RouteServiceProvider$|Events$|.Helpers./', $class));
// The package `safe` wraps PHP's own functions.
eval('namespace Safe; function define(...$args) { \define(...$args); }');

$app = new Illuminate\Foundation\Application(getcwd());
$app->instance('config', new class (['cache' => ['default' => 'array', 'stores' => ['array' => ['driver' => 'array']]]]) extends Illuminate\Config\Repository {
    public function get($key, $default = null)
    {
        return parent::get($key, $default) ?? (str_starts_with($key, 'cache.') ? null : true);
    }
});
$app->instance('env', 'production');
$app->instance('files', new Illuminate\Filesystem\Filesystem());
$app->instance('request', Illuminate\Http\Request::create('/'));
Illuminate\Support\Facades\Facade::setFacadeApplication($app);
class_alias(Illuminate\Support\Facades\Route::class, 'Route');
$app->register(Illuminate\Cache\CacheServiceProvider::class);

$file = glob('{app,app/*}/Providers/RouteServiceProvider.php', GLOB_BRACE)[0];
preg_match('/namespace (.*);/', file_get_contents($file), $namespace);
$app->register("$namespace[1]\\RouteServiceProvider");
$app->boot();
// Debian's Laravel is older than `withRouting`, so what its arguments say is done here.
$bootstrap = file_get_contents('bootstrap/app.php');
if (preg_match('/using: .*?\{(.*?)\n        \}/s', $bootstrap, $using)) {
    eval("use $namespace[1]\\RouteServiceProvider; $using[1]");
} else {
    preg_match_all("~\b(web|api) *: __DIR__ ?\. ?'(.*?)'~", $bootstrap, $files, PREG_SET_ORDER);
    foreach ($files as [, $kind, $path]) {
        $app['router']->prefix($kind === 'api' ? 'api' : '')->group("bootstrap$path");
    }
    if (preg_match("/health *: '(.*?)'/", $bootstrap, $health)) {
        $app['router']->get($health[1], fn () => '');
    }
}
foreach ($app['router']->getRoutes() as $route) {
    printRoute($route->methods(), $route->uri());
}
