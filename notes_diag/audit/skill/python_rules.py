"""What Python's names do. A row for `a.b` covers everything below it; the longest name wins."""

from notes_diag.audit.skill.signs import Act, Origin, by_word, words

NAMES: dict[str, Act | None] = by_word(
    {
        Act.NETWORK: """socket _socket ssl socketserver http.client http.server urllib.request urllib2 urllib3
            urllib.urlopen httplib httplib2 requests httpx aiohttp websocket websockets pycurl ftplib smtplib
            poplib imaplib telnetlib xmlrpc paramiko fabric grpc zmq dns boto3 botocore webbrowser openai
            anthropic playwright selenium scrapy yt_dlp slack_sdk github googleapiclient google.cloud
            huggingface_hub psycopg psycopg2 pymysql pymongo redis curl_cffi asyncio.open_connection
            asyncio.start_server logging.handlers.HTTPHandler logging.handlers.SocketHandler
            multiprocessing.connection""",
        Act.SOCKET: "asyncio.open_unix_connection asyncio.start_unix_server",
        Act.INSTALL: "pip ensurepip",
        Act.PROCESS: """subprocess _posixsubprocess pty pexpect sh plumbum os.system
            os.popen os.startfile os.posix_spawn os.posix_spawnp
            os.execl os.execle os.execlp os.execlpe os.execv os.execve os.execvp os.execvpe os.spawnl
            os.spawnle os.spawnlp os.spawnlpe os.spawnv os.spawnve os.spawnvp os.spawnvpe
            asyncio.subprocess asyncio.create_subprocess_exec asyncio.create_subprocess_shell""",
        Act.PROGRAM: """os.fork os.forkpty os.kill os.killpg multiprocessing
            concurrent.futures.ProcessPoolExecutor""",
        Act.OUTSIDE: "pathlib.Path.home pathlib.Path.cwd.parent winreg",
        Act.SECRET: "keyring browser_cookie3 netrc",
        Act.TREE: "os.walk os.fwalk shutil.make_archive pathlib.Path.walk tarfile.open.add",
        Act.LISTING: "os.listdir os.scandir glob.glob glob.iglob",
        Act.WRITE: """os.remove os.unlink os.rmdir os.removedirs os.rename os.renames os.replace
            os.mkdir os.makedirs os.chmod os.chown os.link os.symlink os.truncate os.write os.O_WRONLY
            os.O_RDWR os.O_CREAT shutil.copy shutil.copy2 shutil.copyfile shutil.copytree shutil.move
            shutil.rmtree shutil.unpack_archive tempfile.mkstemp tempfile.mkdtemp tempfile.NamedTemporaryFile
            tempfile.TemporaryDirectory shelve logging.FileHandler pathlib.Path.rename
            pathlib.Path.replace""",
        Act.SYS_PATH: """site.addsitedir sys.path.insert sys.path.append sys.path.extend sys.path.remove
            sys.path.pop sys.path.clear sys.path.__iadd__ sys.path.__setitem__ sys.meta_path
            sys.path_hooks""",
        Act.DYNAMIC: """exec eval compile ctypes cffi runpy code.InteractiveInterpreter code.interact
            marshal.load marshal.loads pickle.load pickle.loads pickle.Unpickler dill yaml.unsafe_load
            yaml.Loader yaml.UnsafeLoader types.FunctionType types.CodeType
            importlib.util.spec_from_file_location importlib.machinery zipimport imp pydoc.locate
            pkgutil.resolve_name timeit.timeit""",
        None: """subprocess.PIPE subprocess.DEVNULL subprocess.STDOUT subprocess.CalledProcessError
            subprocess.TimeoutExpired subprocess.CompletedProcess requests.exceptions
            requests.RequestException socket.gethostname socket.AF_INET socket.AF_UNIX socket.SOCK_STREAM
            socket.timeout eval.prototype multiprocessing.cpu_count
            urllib.request.pathname2url urllib.request.url2pathname""",
    }
)
# Other names for the same thing.
SYNONYMS = {"posix": "os", "nt": "os", "builtins": "", "__builtins__": ""} | {
    f"js.{name}": twin
    for twin, names in {
        "js": "globalThis global window self module process.mainModule",
        "js.require": "require import process.getBuiltinModule process.binding",
        "requests": """fetch axios got ky request superagent undici node-fetch http https http2 net tls dgram
            dns ws ssh2 nodemailer puppeteer playwright openai @anthropic-ai @aws-sdk @octokit XMLHttpRequest
            WebSocket EventSource Deno.connect Bun.connect""",
        "requests.post": "navigator.sendBeacon",
        "subprocess": """child_process execa shelljs zx cross-spawn cluster Deno.run Deno.Command Bun.spawn
            Bun.$""",
        "eval": "eval Function vm createRequire",
        "base64": "atob zlib String.fromCharCode",
        "os.environ": "process.env Deno.env Bun.env",
        "sys.argv": "process.argv process.stdin Deno.args Bun.argv readline util.parseArgs yargs commander",
        "__file__": "__dirname __filename",
        "pathlib.Path.home": "os.homedir",
        "os.path.join": "path.join path.resolve",
        "os.open": "fs.readFile fs.createReadStream fs.open Deno.readTextFile Bun.file",
        "os.listdir": "fs.readdir fs.opendir Deno.readDir glob",
        "os.walk": "fast-glob globby klaw walkdir recursive-readdir archiver",
        "os.write": """fs.writeFile fs.appendFile fs.createWriteStream fs.mkdtemp fs.copyFile fs.cp fs.rename
            fs.symlink fs.mkdir fs.unlink fs.rmdir fs.chmod fs.truncate Deno.writeTextFile Deno.remove
            Bun.write""",
        "shutil.rmtree": "fs.rm",
        "js.fs": "fs.promises fs.default fs-extra",
    }.items()
    for name in names.split()
}
# A block may hide these from itself, but not from the rest of its function.
ALWAYS_GLOBAL = {f"js.{name}" for name in ("fetch", "eval", "Function", "require", "process", "globalThis")}

# Methods that mean the same on any object.
METHODS: dict[str, Act | Origin] = by_word(
    {
        Act.WRITE: """write_text write_bytes unlink rmdir mkdir touch chmod symlink_to hardlink_to extractall
            to_csv to_excel to_parquet to_pickle savefig""",
        Act.TREE: "rglob",
        Act.LISTING: "iterdir glob",
        Act.PROCESS: "popen Popen check_output check_call subprocess_shell subprocess_exec",
        Act.NETWORK: "urlopen create_connection",
        Act.UPLOAD: "sendall sendto sendmail storbinary",
        Act.DYNAMIC: "__subclasses__ __globals__ __builtins__ __getattribute__ exec_module load_module",
        Origin.INPUT: "parse_args parse_known_args read_text safe_load",
        Origin.OPAQUE: "decrypt b64decode",
    }
)

# The last word of a network call that sends its arguments, and of one that takes an address first.
SENDING_CALLS = words("""post put patch send sendall sendto sendfile sendmail send_message storbinary write
    end upload_file upload_fileobj put_object upload_folder sendMail""")
ADDRESSED_CALLS = words("""js.fetch get post put patch delete head request stream urlopen Request urlretrieve
    connect create_connection open_connection goto ws_connect HTTPConnection HTTPSConnection SMTP SMTP_SSL FTP
    ServerProxy""")
SENDING_KEYWORDS = {"data", "json", "files", "body", "content"}
NO_PAYLOAD = {"headers", "auth", "timeout"}
ADDRESS_KEYWORDS = {"url", "host", "hostname", "address", "base_url", "uri", "endpoint_url"}

HOME_VARIABLES = {"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"}
IMPORTERS = {"js.require", "__import__", "importlib.import_module", "importlib.__import__"}
RUNNERS = {"exec", "eval", "compile", "marshal.loads", "pickle.loads", "runpy.run_path"}
# Calls that take a path and then a mode.
OPENERS = {"open", "os.fdopen", "zipfile.ZipFile", "io.FileIO"}
OPENERS |= {f"{module}.open" for module in ("io", "codecs", "gzip", "bz2", "lzma", "tarfile", "aiofiles")}
PATH_CALLS = {*OPENERS, "pathlib.Path", "os.open", "os.chdir", "os.path.join", "os.path.expanduser"}
# Looking up a computed name in these could reach anything.
POWERFUL_MODULES = {"os", "sys", "sys.modules", "builtins", "", "shutil", "importlib", "globals", "asyncio"}
POWERFUL_MODULES |= {"js", "js.process", "js.fs"}
# Once these are passed around as values, there is no telling what is done with them.
UNTRACEABLE = {*IMPORTERS, "os", "shutil", "importlib", "", "open", "getattr"}

SOURCES = by_word(
    {
        Origin.INPUT: "sys.argv sys.stdin input os.environ os.getenv fileinput argparse json.load",
        Origin.SCRIPT: "__file__",
        Origin.OPAQUE: """base64 binascii zlib.decompress gzip.decompress bz2.decompress lzma.decompress
            codecs.decode bytes.fromhex bytearray.fromhex marshal.loads chr""",
    }
)
